"""Agents that read messages and call tools: users' own, and models behind an OpenAI-compatible server."""
