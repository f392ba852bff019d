"""Students' values as plain data. A run uses this too, so it needs only NumPy."""
