"""An answer is right on the published data and not on the hidden data. Is that surely the student's doing?"""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice

from grader.checks import printing
from grader.checks.matchers import exact
from grader.checks.notebook import SavedRun
from grader.checks.observations import Failure, Observation
from grader.checks.reason import because
from grader.checks.requests import HiddenRun, OnDraw
from grader.checks.source.code import Code, Statement, constants_in, is_only_self_check, nodes_in, parse
from grader.checks.typed_in import is_typed_in
from grader.checks.values.forms import Table, as_floats, is_text
from grader.checks.verdict import Doubt, doubt_for
from grader.checks.work import Work

# How much is looked into, so that no notebook can stall the worker.
MAX_PLACES = 10
MAX_ENTRIES = 10  # of an answer
MAX_LITERALS = 2000
MAX_INTEGER = 1e15  # a larger one is no retyped result, and may be too long for Python to spell
MAX_WORD = 100  # characters; a longer text is no retyped label
TELLING_DIGITS = 2  # a shorter number stands in code and output by chance
SHORT_OUTPUT = 12  # words and numbers, among which even one digit or a word stands out


def doubt_about(refuted: Mapping[Observation, int], inputs: Collection[str], work: Work) -> Doubt | None:
    """`refuted` gives each place its draw. `inputs` must have been replaced for a hidden run to mean anything."""
    for each, draw in islice(refuted.items(), MAX_PLACES):
        way = work.notebook.way_to(each.place)
        if doubt := _retyped(way, draw, work) or broken_run(work.result(OnDraw(draw)), each.place.cell, work):
            return doubt
        if work.is_thinned and (_follows_the_data(each, draw, work) or _may_break_a_tie(each, way)):
            return doubt_for(because("wrong_on_fewer_rows"))
        if not inputs or _is_typed_in(each, way):  # then no other data could have changed it
            continue
        if not work.result(OnDraw(draw, in_detail=True)).unreplaced.isdisjoint(inputs):
            return doubt_for(because("data_not_replaced"))
    return None


def _follows_the_data(found: Observation, draw: int, work: Work) -> bool:
    again = work.result(OnDraw(draw)).at(found.place, found.value)
    return again is None or not exact().matches(again, found.value)


def _may_break_a_tie(found: Observation, way: list[Statement]) -> bool:
    """A computed label or whole number, such as the most frequent one, may rightly stay where ours changes."""
    columns = found.value.values() if isinstance(found.value, Table) else [found.value]
    is_picked = all(is_text(column) or column.dtype.kind == "i" for column in columns)
    return is_picked and not is_typed_in(found.value, way)


def broken_run(hidden: HiddenRun, cell: int, work: Work) -> Doubt | None:
    """A doubt if a hidden run was cut short, or had an error of its own by the end of this cell."""
    code, flags = work.notebook.code, hidden.run.flags
    position = code.position
    so_far = (
        each for each in hidden.new_failures(work.run) if position.get(each.cell, len(position)) <= position[cell]
    )
    has_broken = "done" not in flags or "overflow" in flags or any(not costs_nothing(each, code) for each in so_far)
    return doubt_for(because("hidden_run_broke")) if has_broken else None


def costs_nothing(failure: Failure, code: Code) -> bool:
    """Whether it is a cell's own `assert`, as of a published figure: that has run in full, and the cell went on."""
    nodes = [node for statement in code.at(failure.cell, failure.step) for node in statement.parsed.nodes]
    is_own_assert = len(nodes) == 1 and isinstance(nodes[0], ast.Assert) and failure.traceback.count("\n") == 1
    return is_own_assert and failure.kind == "AssertionError" and failure.went_on


def _literals(statements: Iterable[Statement]) -> set[str]:
    """The numbers that are written in the code, also inside strings, without their signs."""

    def may_hold_number(value: object) -> bool:
        return type(value) in (str, float) or (type(value) is int and value < MAX_INTEGER)

    texts = [str(value) for value in constants_in(statements) if may_hold_number(value)]
    numbers = dict.fromkeys(spelt.lstrip("-") for text in texts for spelt in printing.numbers_in(text))
    return {spelt.removesuffix(".0") for spelt in list(numbers)[:MAX_LITERALS]}


def _is_typed_in(answer: Observation, way: list[Statement]) -> bool:
    """Whether a statement on its way holds the answer's own numbers, and no others."""
    if isinstance(answer.value, Table) or is_text(answer.value):
        return False
    entries = abs(as_floats(answer.value)).ravel()[:MAX_ENTRIES]
    are_whole = (entries == entries.round()).all()
    if are_whole:  # whole numbers stand in honest code too, so the statement must hold nothing else
        return len(way) == 1 and not way[0].reads and len(_literals(way)) == len(set(entries))
    for statement in way:
        literals = [spelt for spelt in _literals([statement]) if printing.significant_digits(spelt) >= TELLING_DIGITS]
        has_all = all(any(printing.is_spelling_of(spelt, entry) for spelt in literals) for entry in entries)
        if has_all and len(literals) <= answer.value.size:
            return True
    return False


def _retyped(way: list[Statement], draw: int, work: Work) -> Doubt | None:
    """A doubt if the code has a number or word that an earlier cell prints, but does not print on other data."""
    notebook, code = work.notebook, work.notebook.code
    hidden = work.result(OnDraw(draw)).cells
    redrawn = [cell for cell in hidden if hidden[cell] != code.cells[cell] and not is_only_self_check(code.cells[cell])]
    unchanged = {parsed.text for cell in redrawn for parsed in parse(hidden[cell])}
    data = _literals(each for cell in redrawn for each in code.in_cell[cell] if each.parsed.text not in unchanged)
    printed = {cell: _tokens(run) for cell, run in printing.fresh_runs(work.run).items() if cell in code.position}
    for statement in way:
        if statement in notebook.given:
            continue
        earlier = {cell: printed[cell] for cell in printed if code.position[cell] <= code.position[statement.cell]}
        typed = (_literals([statement]) - data) | _words(statement)
        for spelt in sorted(typed):
            for cell in _copied_from(spelt, statement.cell, earlier):
                again = printing.fresh_runs(work.result(OnDraw(draw, in_detail=True)).run).get(cell)
                if again and not _holds(_tokens(again), spelt):
                    reason = because("retyped", cell=statement.cell, number=spelt, printed_in=cell)
                    return doubt_for(reason, statement.cell)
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
