"""Reading a roster or gradebook as people save it, and finding students on it."""
