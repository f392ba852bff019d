"""Why work waits for a person, in the instructor's words. Each phrase follows "This notebook"."""

from grader.checks.reason import Cause

PHRASES = {
    # This machine may differ from the student's.
    "package": "imports {subject}, which is missing",
    "library_name": "uses {subject}, which the library here lacks",
    "file": "opens {subject}, which is not here",
    "system": "asks for something that the sandbox refuses ({subject})",
    "gpu": "asks for a GPU",
    "memory": "runs out of memory",
    "limit": "reaches a limit, such as that on time",
    "error": "raises {subject} here, and did not for the student",
    "self_check_passed": "fails {subject} here, and passed its self-check for the student",
    "prints_differ": "prints other values here than it did for the student",
    "too_many_values": "holds too many values to search",
    # It is right on the published data.
    "hidden_run_broke": "does not finish on hidden data",
    "data_not_replaced": "could not be given hidden data",
    "wrong_on_fewer_rows": "goes wrong when rows are left out of the data",
    "retyped": "has a printed value typed back in",
    "own_order": "does not follow the order of the rows",
    "own_seed": "could not be given other random numbers",
    "lenient_comparison": "has an object that passes a comparison with anything",
    "may_follow": "may follow from an earlier mistake that could not be repaired",
    "typed_in": "has a typed-in answer that no hidden data changes",
    "source_in_review": "follows from an answer that waits",
    # It does not say which value is the answer.
    "maybe_read_off": "has a label typed in, which an earlier answer shows",
    "maybe_a_tie": "ends a ranking on another row",
    "maybe_second_key": "has tied rows in another order, and the check has no rows= to say if that matters",
    "maybe_unsorted": "is in another order than yours, and the check has no rows= to say if that matters",
    "maybe_unconverted": "leaves dates as text, where your solution converts them",
    "maybe_other_form": "rewrites an expression in another form than yours",
    "maybe_printed": "may only print its answer",
    "count_beside_mistake": "has a right count beside wrong predictions",
    "redone": "redoes a right answer wrongly",
    "by_product": "has the answer only in passing",
    "one_value_for_two": "has one value for two answers",
    "to_be_marked": "has an answer to be marked",
    # The hand-in as a whole.
    "module_missing": "came without {subject}",
    "whose_file": "may be another student's",
    "which_file": "is one of several that could count",
    "other_assignment": "seems to be for another assignment",
    "draft": "is a draft, which was not submitted",
    "time_unknown": "was handed in at a time that is not known",
    "outdated": "was graded by an earlier version of the assignment",
    "mark_out_of_range": "has a mark that does not fit its points",
}
# The same for several students, where it reads better than the phrase above.
OF_SEVERAL = {
    "package": "import {subject}, which is missing",
    "library_name": "use {subject}, which the library here lacks",
    "file": "open {subject}, which is not here",
    "gpu": "ask for a GPU",
    "memory": "run out of memory",
    "limit": "reach a limit, such as that on time",
    "module_missing": "did not hand in {subject}",
}
# The students' own libraries may settle these.
OF_LIBRARIES = {"package", "library_name", "error", "self_check_passed", "prints_differ"}


def phrased(cause: Cause) -> str:
    return PHRASES[cause.kind].format(subject=cause.subject or "something")


def of_students(cause: Cause, count: int) -> str:
    if count == 1:
        return f"1 student's notebook {phrased(cause)}"
    if cause.kind in OF_SEVERAL:
        return f"{count} students {OF_SEVERAL[cause.kind].format(subject=cause.subject or 'something')}"
    return f"{count} students each have a notebook that {phrased(cause)}"
