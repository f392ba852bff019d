"""The instructor's side: starting an assignment, importing one, and verifying it before it goes out."""
