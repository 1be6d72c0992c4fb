"""SLU models and their learners."""
