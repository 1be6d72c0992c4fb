"""The agenda user, for a system that speaks in words."""
