"""The code inside a self-check cell, with a module for each kind of check."""
