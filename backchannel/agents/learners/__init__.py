"""Dialog policy learners. Each is a loss; `loop` is the one place that optimises."""
