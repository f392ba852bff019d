"""What we say to students, in their language."""
