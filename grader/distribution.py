"""The name under which pip knows us. The command is `grade`, and the package is `grader`."""

DISTRIBUTION = "notebook-grade"
