"""The matchers. `grader.checks.matchers` gathers them."""
