"""The term's record: who handed in what, how it was graded and marked, and which of it counts."""
