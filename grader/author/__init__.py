"""For instructors: starting, releasing, verifying and packaging assignments."""
