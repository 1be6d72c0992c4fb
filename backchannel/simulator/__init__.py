"""The simulator: Numba code over integer records, one record a dialog."""
