"""Metrics over many episodes, the demo and the suites."""
