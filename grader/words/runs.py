"""The phrases for what stopped a run, and for what a test found. A run may report these, and no others."""

LIMITS = {
    "and_no_more": "{limit}, and the later cells did not run",
    "cell_time": "the cell ran for more than {seconds} s",
    "cell_output": "the cell printed more than {size} MB",
    "cell_processes": "the cell started more than {count} processes, or too many threads",
    "cell_memory": "the cell used more than {size} MB of memory",
    "cell_disk": "the cell wrote more than {size} MB or {count} files",
    "notebook_time": "the notebook ran out of time",
    "no_start": "it did not start",
    "crash": "Python crashed or was made to exit",
}
TEST_ERRORS = {
    "raised": "{text}.",
    "wrote_to_stderr": "It wrote to standard error: {text}.",
    "line_compared": "{line} → the left side is {value}.",
    "compared": "the left side is {value}.",
    "line_failed": "{line} → {text}.",
    "example_gave_nothing": "{call} gives nothing, and should give {wanted}.",
    "example_gave": "{call} gives {value}, and should give {wanted}.",
    "example_raised": "{call} raises {text}.",
}
FROM_A_RUN = LIMITS | TEST_ERRORS
