"""Drafting a schema folder from a table, or from a public corpus with its entities and dialogs."""
