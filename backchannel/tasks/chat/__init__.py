"""The chat task: an agent maps messages and tools to its next message."""
