"""Running a notebook: `runner` asks, `warm/` forks and watches, and `inside/` confines itself and executes."""
