"""Judging an answer that is sought by its value: from an empty page, or where the name was never set."""
