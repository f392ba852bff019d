"""Finding and comparing values. These modules travel inside handouts, so they need only NumPy."""
