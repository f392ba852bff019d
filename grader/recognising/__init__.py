"""Finding an assignment, its given cells and its tasks in a student's notebook."""
