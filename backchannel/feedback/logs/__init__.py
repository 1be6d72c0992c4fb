"""The log format, and collecting, importing and exporting logs."""
