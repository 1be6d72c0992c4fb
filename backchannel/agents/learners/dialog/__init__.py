"""Dialog policy learners."""
