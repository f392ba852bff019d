"""Judging the value that a name holds, as in a filled-in handout. Nothing here searches."""
