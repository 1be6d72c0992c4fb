"""Chat-v0: an agent searches and books through tools, and talks to the agenda user in free text."""
