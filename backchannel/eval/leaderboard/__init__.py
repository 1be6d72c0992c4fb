"""Comparing results: the page and its tables."""
