"""The marking server."""
