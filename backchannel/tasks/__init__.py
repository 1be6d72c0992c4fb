"""The tasks, and the calls that serve them all."""
