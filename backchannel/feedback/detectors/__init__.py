"""Detectors, which turn what users do into feedback."""
