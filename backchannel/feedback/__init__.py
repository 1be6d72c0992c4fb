"""Detectors, noise, the log format, collecting logs and off-policy estimates."""
