"""The processes between a worker and a run: they import ahead, fork each run, and watch it from outside."""
