"""Scores on their way out: `grades.csv`, and the gradebooks and rosters that an instructor brings."""
