"""Dialog policy learners. Each is a loss for the shared loop."""
