"""The errors that reach a user as one line."""


class GradeError(Exception):
    """Something that the person running the command can put right."""


class SolverFault(GradeError):
    """A slip in a solver, which stops only its own assignment."""
