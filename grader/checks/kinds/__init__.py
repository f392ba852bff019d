"""One module for each kind of check. Only the code that builds a check imports these."""
