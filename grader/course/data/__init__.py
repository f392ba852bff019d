"""An assignment's data, and the hidden data that takes its place."""
