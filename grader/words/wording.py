"""The sentences for the reasons of a verdict. One that ends in a colon is finished by the next."""

from collections.abc import Callable

from grader.checks.reason import Reason, Words
from grader.words.differences import DIFFERENCES
from grader.words.hand_ins import HAND_INS
from grader.words.language import gettext, joined, translated
from grader.words.runs import FROM_A_RUN

VERDICTS = {
    # Passed.
    "found": "Found in {name}, cell {cell}.",
    "found_local": "Found in {name} inside {function}(), cell {cell}.",
    "found_returned": "Found in what {function}() returns, cell {cell}.",
    "found_shown": "Found in what cell {cell} shows.",
    "line_drawn": "Shown by the line that cell {cell} draws.",
    "count_shown": "Shown by what cell {cell} counts.",
    "right_as_given": "It is right once the given cells are as the handout now has them.",
    "read_off": "It is the right conclusion from your {sources}.",
    "function_right": "{name}() gives the right results.",
    # The student's own value, and what is wrong with it.
    "your_value": "Your {name} in cell {cell} is {value}:",
    "your_table": "Your {name} in cell {cell} is not right:",
    "a_value": "Cell {cell} gives {value}:",
    "other_answer": "that is the answer to {other}.",
    "follows_from_wrong": "that follows rightly from your {sources}, where the mistake lies.",
    "followed_through": "Your work here is right. Its result is off only because of {sources}, where the mistake lies.",
    "partly_followed": "This is partly right, once the mistake in {sources} is mended.",
    "follows_from_rounded": "It is right, apart from your rounding of {sources}.",
    "may_follow": "That may follow from the mistake in {sources}, so a person will look at it.",
    "not_general": "that is right on the published data but not on other data, so it is typed in or a coincidence.",
    "not_general_source": "that is right for the published data, but like your {sources}, not on other data.",
    "forbidden": "that is right, but {rule} is not allowed here.",
    "required": "that is right, but it must be worked out with {rule}.",
    # The student's own error.
    "cell_raised": "Cell {cell} raised {error}.",
    "line_raised": "Cell {cell} raised {error}, at `{code}`.",
    "at_line": "Your line `{code}` raised it.",
    "cell_stopped": "Cell {cell} was stopped: {limit}.",
    "cell_unfinished": "Cell {cell} still raises NotImplementedError, so its task is not done.",
    # Nothing there.
    "name_unset": "Your notebook never stores an answer under the name {name}.",
    "step_missing": "Your notebook neither works out {name} nor shows anything that follows from that step.",
    "step_after_wrong": "Your {sources} is not right, and nothing in your notebook shows the right {name}.",
    "wrong_line": "The line that cell {cell} draws is not the right one, and nothing else shows the right {name}.",
    "value_missing": "Your notebook holds no answer to {name}, under any name:",
    # Functions.
    "function_missing": "Your notebook defines no function {name}({parameters}).",
    "function_unfinished": "Your {name}() still raises NotImplementedError, so its task is not done.",
    "function_right_but": "Your {name}() gives the expected results:",
    "function_not_general": "Your {name}() is right for the published calls, but not for other data of the same kind.",
    "calls_right": "{right} of its {calls} calls are right.",
    "hidden_calls_wrong": "Your {name}() is right for the published calls, but not for {wrong} of {calls} hidden ones.",
    "hidden_call_should_raise": "For the first of those it should raise {expected}.",
    "hidden_call_raised": "For the first of those it raises {error}.",
    "hidden_call_gave": "For the first of those it returns another value, so try other cases that the task allows.",
    "hidden_call_stopped": "For the first of those it does not finish.",
    "call_wrong": "Your {call} returns {result}, and should return {expected}.",
    "call_gave": "Your {call} returns {result}:",
    "call_gave_nothing": "Your {call} returns nothing, and should return {expected}.",
    "call_raised": "Your {call} raises {error}, and should return {expected}.",
    "call_stopped": "Your {call} did not finish.",
    "call_should_raise": "Your {call} gives {result}, and should raise {expected}.",
    # Tests.
    "test_passed": "It passes the test.",
    "test_failed": "The test fails: {error}",
    "test_partly": "The test gives {points} of {most} points.",
    "test_stopped": "Your code did not finish within the test's limits.",
    "hidden_test_failed": "It fails a hidden test.",
    "cases_failed": "{failed} of its {cases} cases fail.",
    "equals_anything": "Your code gives an object that claims to equal anything, so the test proves nothing.",
    "test_tampered": "Your notebook changes how tests are run or reported, so they prove nothing.",
    "notebook_missing": "The notebook with this question was not handed in.",
    # Scores, simulations and properties.
    "score_reached": "Your {name} in cell {cell} scores {score}, and the bar is {bar}.",
    "score_too_low": "that scores {score}, and needs at least {bar}.",
    "score_too_high": "that scores {score}, and may have at most {bar}.",
    "not_scorable": "it should be {rows} predictions, one for each row.",
    "not_predicted": "that reaches the bar, but is not worked out from the rows to be predicted.",
    "simulation_off": "that is further from the answer than chance allows.",
    "not_simulated": "that stays the same with other random numbers, so it is not simulated.",
    "out_of_bounds": "it should lie between {least} and {most}.",
    "at_most": "it should be at most {most}.",
    "at_least": "it should be at least {least}.",
    "condition_unmet": "that does not have the property that the task asks for.",
    # For a person.
    "wrong_on_fewer_rows": "It goes wrong when rows are left out of the data, so a person will look at it.",
    "own_order": "Your {name} does not follow the order of the rows, so a person will look at it.",
    "own_seed": "Your notebook could not be given other random numbers, so a person will look at it.",
    "to_be_marked": "To be marked.",
    "worked_for_you": "Your saved run shows no such error, so a person will compare the two.",
    "may_have_worked": "That may have worked on your machine, so a person will look at it.",
    "package_missing": "Cell {cell} needs {package}, which the grading machine lacks, so a person will look at it.",
    "module_missing": "Your {file} is not among the files that were handed in, so a person will look at it.",
    "prints_differ": "Cell {cell} prints other values here than in your saved run, so a person will compare the two.",
    "self_check_passed": "Your saved self-check passed, so a person will look at it.",
    "lenient_comparison": "Your object gives one result whatever it is compared with, so a person will look at it.",
    "too_many_values": "Your notebook holds too many values to search them all, so a person will look at it.",
    "retyped": "Cell {cell} has {number} typed in from the output of cell {printed_in}, so a person will look at it.",
    "redone": "Your {name} is right in cell {first}, and is redone wrongly in cell {cell}, so a person will decide.",
    "by_product": "The answer appears only in passing, in cell {cell}, so a person will decide.",
    "one_value_for_two": "Cell {cell} has one value for both this and {other}, so a person will decide.",
    "typed_in": "Cell {cell} seems to have the answer typed in, so a person will look at it.",
    "maybe_read_off": "Cell {cell} types in a label that {sources} may show, so a person will look at it.",
    "maybe_a_tie": "Cell {cell} ends on another row, which may tie with ours, so a person will look at it.",
    "maybe_second_key": "It has the right rows, but tied ones in another order, so a person will look at it.",
    "maybe_unsorted": "It has the right values, but in another order than ours, so a person will look at it.",
    "maybe_unconverted": "It has the right dates, but as text, so a person will look at it.",
    "maybe_other_form": "It equals the answer, but is written in another form, so a person will look at it.",
    "maybe_printed": "Cell {cell} may print the answer row by row, so a person will look at it.",
    "count_beside_mistake": "Cell {cell} has a right count beside wrong predictions, so a person will decide.",
    "hidden_run_broke": "Your notebook did not finish on other data, so a person will look at it.",
    "data_not_replaced": "Your notebook could not be given other data, so a person will look at it.",
    "source_in_review": "This follows from {sources}, which a person will look at.",
    "marked": "Marked by your instructor.",
}
SENTENCES = VERDICTS | DIFFERENCES | FROM_A_RUN | HAND_INS


def worded(*reasons: Words) -> str:
    """In English, for the record and the instructor."""
    return " ".join(
        each if isinstance(each, str) else SENTENCES[each.key].format_map(_arguments(each, worded)) for each in reasons
    )


def told(*reasons: Words) -> str:
    """In the student's language."""
    return joined(each if isinstance(each, str) else _told(each) for each in reasons)


def _told(reason: Reason) -> str:
    if reason.key == "hint":
        return translated(str(reason.arguments["hint"]))
    return gettext(SENTENCES[reason.key]).format_map(_arguments(reason, told))


def _arguments(reason: Reason, word: Callable[[Words], str]) -> dict[str, object]:
    return {name: word(each) if isinstance(each, Reason) else each for name, each in reason.arguments.items()}
