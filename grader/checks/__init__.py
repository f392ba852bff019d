"""The kinds of check, and what they judge by. Nothing here runs a student's code or touches a file."""
