"""A handout's self-check cells: plain Python, written for one check each, that needs only the notebook."""

import re
from collections.abc import Sequence

from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.test import TestCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.references import References
from grader.checks.source.selfcheck import FUNCTION
from grader.checks.work import Check
from grader.course.handouts.cells.function import function_parts
from grader.course.handouts.cells.test import parts_of_test
from grader.course.handouts.cells.value import value_parts
from grader.course.handouts.cells.writing import CANNOT_TELL, as_function, f_string, fetch_value, say_unjudged
from grader.course.handouts.literals import quoted
from grader.course.handouts.readers import spelt
from grader.words.language import gettext

# By a word of the lesson's code: a line that makes its library's values plain arrays.
READING = {
    "torch": 'value = value.detach().numpy() if hasattr(value, "detach") else value',
    "sparse": 'value = value.toarray() if hasattr(value, "toarray") else value',
    "Vectorizer": 'value = value.toarray() if hasattr(value, "toarray") else value',
}


def data_cell(files: Sequence[str]) -> str:
    """Says how to add missing data. No other cell depends on it."""
    if not files:
        return ""
    advice = gettext(
        "This notebook needs {files} from the handout's folder. In Colab, click the folder icon \n"
        "on the left and upload them there. In Jupyter, put them beside the notebook. Then run this cell again."
    )
    message = "\n        ".join(f_string(line, files="', '.join(missing)") for line in advice.split("\n"))
    body = f"""\
files = {spelt(list(files))}
if missing := [file for file in files if not os.path.exists(file)]:
    raise FileNotFoundError(
        {message}
    )"""
    heading = gettext("Self-check: are the data files here?")
    return f"# {heading}\n{as_function([body])}\n\n\n{FUNCTION}()"


def check_cell(check: Check, references: References, *, lesson_code: str = "") -> str:
    """The cell for any kind of check, or "" if it gets none."""
    imports = set[str]()
    if isinstance(check, TestCheck):
        parts = parts_of_test(check)
    elif isinstance(check, FunctionCheck):
        parts = function_parts(check, references.calls[check.name], imports)
    elif isinstance(check, ValueCheck):
        parts = value_parts(check, references.values[check.name])
    else:
        parts = [fetch_value(check.name), say_unjudged(check.name, gettext("{name} is set."))]
    if not parts:
        return ""
    for line in dict.fromkeys(line for word, line in READING.items() if word in lesson_code):
        parts = [re.sub(r"(?m)^ *(?=value = np\.array\()", rf"\g<0>{line}\n\g<0>", part) for part in parts]
    heading = gettext("Self-check of {name}. Run it after your answer. It does not count towards your grade.")
    function = as_function(parts, "name", imports, is_ours=not isinstance(check, TestCheck))
    return f"# {heading.format(name=check.name)}\n{function}\n\n\n{FUNCTION}({quoted(check.name)})"


def can_tell(source: str) -> bool:
    """Whether passing this cell says that an answer is right."""
    return gettext(CANNOT_TELL) not in source
