"""Scripted agents, networks, checkpoints and learners."""
