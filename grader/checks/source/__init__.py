"""Reading a notebook's code without running it."""
