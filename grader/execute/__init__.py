"""Running a notebook: `runner` asks, `warm` forks and watches, `child` confines itself and executes."""
