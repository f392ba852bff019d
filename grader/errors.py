"""The errors that reach a user as one line."""


class GradeError(Exception):
    """Something that the person running the command can put right."""


class Unreadable(Exception):
    """A submission that cannot be graded through a fault of the file."""
