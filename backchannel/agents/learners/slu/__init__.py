"""The learners of SLU models."""
