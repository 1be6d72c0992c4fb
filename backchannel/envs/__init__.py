"""Gymnasium environments, a dialog's verdict, and the protocols that agents and detectors meet."""
