"""One hand-in to its verdicts: which runs it needs, and what markers see of them."""
