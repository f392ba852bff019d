"""Reading a solution notebook, whether it is written our way, nbgrader's or otter's."""
