"""An answer is right on the published data and not on the hidden data. Is that surely the student's doing?"""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping

from grader.checks import printing
from grader.checks.matchers import exact
from grader.checks.observations import Observation
from grader.checks.reason import because
from grader.checks.source.code import Code, Statement, constants_in, nodes_in
from grader.checks.values.forms import Table, as_floats, is_text
from grader.checks.verdict import Doubt
from grader.checks.work import SavedRun, Work

# How much is looked into, so that no notebook can stall the worker.
MAX_PLACES = 10
MAX_ENTRIES = 10  # of an answer
MAX_LITERALS = 2000
MAX_INTEGER = 1e15  # a larger one is no retyped result, and may be too long for Python to spell
MAX_WORD = 100  # characters; a longer text is no retyped label
TELLING_DIGITS = 2  # a shorter number stands in code and output by chance
SHORT_OUTPUT = 12  # words and numbers, among which even one digit or a word stands out


def doubt_about(found: list[Observation], inputs: Collection[str], work: Work) -> Doubt | None:
    """`inputs` are those that must have been replaced for the hidden run to mean anything."""
    for each in found[:MAX_PLACES]:
        way = work.notebook.way_to(each.place)
        draw = work.refuted_by.get(each, 0)
        if doubt := _retyped(way, draw, work):
            return doubt
        if _is_typed_in(each, way):
            continue
        if broke_on_hidden_data(way, work):
            return Doubt((because("hidden_run_broke"),))
        if work.hidden.is_thinned and _follows_the_data(each, draw, work):
            return Doubt((because("wrong_on_fewer_rows"),))
        if inputs and not work.hidden.closer_look(draw).unreplaced.isdisjoint(inputs):
            return Doubt((because("data_not_replaced"),))
    return None


def _follows_the_data(found: Observation, draw: int, work: Work) -> bool:
    again = work.hidden.run(draw).at(found.place, found.value)
    return again is None or not exact().matches(again, found.value)


def broke_on_hidden_data(way: list[Statement], work: Work) -> bool:
    """Whether a hidden run was cut short, or lost one of these statements to an error of its own."""
    known = {(failure.cell, failure.step) for failure in work.run.failures}
    for hidden in work.hidden.runs.values():
        new = [failure for failure in hidden.run.failures if (failure.cell, failure.step) not in known]
        lost = {statement for failure in new for statement in work.notebook.lost_to(failure)}
        is_cut_short = "done" not in hidden.run.flags or "overflow" in hidden.run.flags
        if is_cut_short or not lost.isdisjoint(way):
            return True
    return False


def _literals(statements: Iterable[Statement]) -> set[str]:
    """The numbers that are written in the code, also inside strings, without their signs."""

    def may_hold_number(value: object) -> bool:
        return type(value) in (str, float) or (type(value) is int and value < MAX_INTEGER)

    texts = [str(value) for value in constants_in(statements) if may_hold_number(value)]
    numbers = dict.fromkeys(spelt.lstrip("-") for text in texts for spelt in printing.numbers_in(text))
    return {spelt.removesuffix(".0") for spelt in list(numbers)[:MAX_LITERALS]}


def _is_typed_in(answer: Observation, way: list[Statement]) -> bool:
    """Whether the answer's own numbers stand in the code that leads to it."""
    if isinstance(answer.value, Table) or is_text(answer.value):
        return False
    entries = abs(as_floats(answer.value)).ravel()[:MAX_ENTRIES]
    are_whole = (entries == entries.round()).all()
    if are_whole:  # whole numbers stand in honest code too, so the statement must hold nothing else
        return len(way) == 1 and not way[0].reads and len(_literals(way)) == len(set(entries))
    literals = [spelt for spelt in _literals(way) if printing.significant_digits(spelt) >= TELLING_DIGITS]
    return all(any(printing.is_spelling_of(spelt, entry) for spelt in literals) for entry in entries)


def _retyped(way: list[Statement], draw: int, work: Work) -> Doubt | None:
    """A doubt if the code has a number or word that an earlier cell prints, but does not print on other data."""
    notebook, code = work.notebook, work.notebook.code
    unchanged = {statement.parsed.text for statement in Code(work.hidden.run(draw).cells).statements}
    data = _literals(statement for statement in code.statements if statement.parsed.text not in unchanged)
    printed = {cell: _tokens(run) for cell, run in printing.fresh_runs(work.run).items() if cell in code.position}
    for statement in way:
        if statement in notebook.given:
            continue
        earlier = {cell: printed[cell] for cell in printed if code.position[cell] <= code.position[statement.cell]}
        typed = (_literals([statement]) - data) | _words(statement)
        for spelt in sorted(typed):
            for cell in _copied_from(spelt, statement.cell, earlier):
                again = printing.fresh_runs(work.hidden.closer_look(draw).run).get(cell)
                if again and not _holds(_tokens(again), spelt):
                    reason = because("retyped", cell=statement.cell, number=spelt, printed_in=cell)
                    return Doubt((reason,), statement.cell)
    return None


def _copied_from(spelt: str, typed_in: int, printed: Mapping[int, list[str]]) -> Iterator[int]:
    """The cells that print a number or word so plainly that the student may have copied it."""
    is_telling = spelt[0].isdigit() and printing.significant_digits(spelt) >= TELLING_DIGITS
    for cell, tokens in printed.items():
        stands_out = is_telling or (cell != typed_in and len(tokens) <= SHORT_OUTPUT)
        if stands_out and _holds(tokens, spelt):
            yield cell


def _words(statement: Statement) -> set[str]:
    """The text that it compares with or selects by."""
    nodes = nodes_in([statement])
    chosen = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
    chosen += [side for node in nodes if isinstance(node, ast.Compare) for side in [node.left, *node.comparators]]
    assigned = [node.value for node in nodes if isinstance(node, ast.Assign)]
    constants = [node.value for node in chosen + assigned if isinstance(node, ast.Constant)]
    return {value for value in constants if isinstance(value, str) and value[:1].isalpha() and len(value) < MAX_WORD}


def _tokens(run: SavedRun) -> list[str]:
    return printing.tokens(printing.text_of(run))


def _holds(tokens: list[str], spelt: str) -> bool:
    if spelt[0].isalpha():
        return set(printing.tokens(spelt)) <= set(tokens)
    numbers = (abs(float(token)) for token in tokens if not token[0].isalpha() and token[0] != "_")
    return any(printing.is_spelling_of(spelt, number) for number in numbers)
