"""Where data comes from: downloads, readers and the built-in town."""
