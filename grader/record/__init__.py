"""Rows of results, and the folder that keeps them."""
