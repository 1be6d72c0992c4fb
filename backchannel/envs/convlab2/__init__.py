"""The real ConvLab-2, which the user installs, behind our interface."""
