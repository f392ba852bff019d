"""The words by which a self-check's saved output shows that it could not tell."""

CANNOT_TELL = "This cell cannot tell whether it is right"
UNJUDGED = "This cell cannot tell whether it is right: that is judged at grading."
HIDDEN_TOO = "This cell cannot tell whether it is right: there are hidden tests too."
UNREAD = "{name} has a layout that this cell cannot read, so it is left to grading."  # in handouts that are still out
