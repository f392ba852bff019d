"""Assignments: what a solver module declares, and the data that it is solved on."""
