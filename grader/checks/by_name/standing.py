"""What a check's own name holds."""

from grader.checks.by_name.asked import AskedValue
from grader.checks.observations import Observation
from grader.checks.values.forms import shape_of
from grader.checks.work import Work


def as_it_stands(name: str, work: Work) -> list[Observation]:
    """What the name holds where its task ends, and then where the notebook does."""
    notebook = work.notebook
    states = [each for each in work.run.observations if each.place.is_variable(name)]
    found: list[Observation] = []
    for end in notebook.ends(name):
        so_far = [each for each in states if notebook.moment(each.place)[0] <= notebook.code.position[end]]
        if so_far:  # the last state may have been reported in several forms
            last = notebook.moment(so_far[-1].place)
            found += [each for each in so_far if notebook.moment(each.place) == last and each not in found]
    return [each for each in found if not notebook.given.issuperset(notebook.way_to(each.place))]


def in_the_asked_form(found: list[Observation], check: AskedValue, work: Work) -> list[Observation]:
    expected = work.published.values[check.name].value
    fitting = [each for each in found if shape_of(each.value) == shape_of(expected)]
    return [each for each in fitting if check.matcher.has_asked_form(each.value, expected)]
