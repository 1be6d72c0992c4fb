"""Suites: whole comparisons of learners, as sets of runs that are each done once."""
