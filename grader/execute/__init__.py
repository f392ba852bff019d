"""Running a notebook: `runner` asks, `warm` and its `ladder` fork and watch, `child` confines itself and executes."""
