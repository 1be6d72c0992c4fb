"""SLU learners."""
