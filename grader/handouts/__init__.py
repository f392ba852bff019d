"""Writing what students get, with its self-checks."""
