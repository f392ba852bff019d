"""Otter's old format, where a text cell begins a question. It is read by putting in the raw cells of the new one."""

import re
from dataclasses import replace

from grader.course.lessons.markers import MarkerFault
from grader.course.lessons.otter_tests import BEGIN_CONFIG, settings_in
from grader.intake.notebook import Cell

BLOCK = re.compile(r"^```[ \t]*\n[ \t]*BEGIN (QUESTION|ASSIGNMENT)[ \t]*\n(.*?)^```[ \t]*$", re.MULTILINE | re.DOTALL)
TEST = re.compile(r"##?\s*(hidden\s*)?test", re.IGNORECASE)
SURELY_A_TEST = re.compile(r"##?\s*(hidden\s*)?test[\s#]*$", re.IGNORECASE | re.MULTILINE)
MODEL_ANSWER = re.compile(r"^(<strong>|\*\*)solution:?(</strong>|\*\*)", re.IGNORECASE | re.MULTILINE)
IGNORED = re.compile(r"##\s*ignore\s*##|#\s*ignore", re.IGNORECASE)


def is_old(cells: list[Cell]) -> bool:
    return any(cell.kind == "markdown" and BLOCK.search(cell.source) for cell in cells)


def is_model_answer(cell: Cell) -> bool:
    return cell.kind == "markdown" and bool(MODEL_ANSWER.search(cell.source))


def in_blocks(cells: list[Cell]) -> list[list[Cell]]:
    """The parts of each cell. A question is its text, then one cell of solution, and then its tests."""
    parts, is_open, is_solved, is_manual = list[list[Cell]](), False, False, False
    for cell in cells:
        block = BLOCK.search(cell.source) if cell.kind == "markdown" else None
        is_test = cell.kind == "code" and bool(TEST.match(cell.source) or BEGIN_CONFIG.match(cell.source))
        if IGNORED.match(cell.source):
            parts.append([cell])
            continue
        if is_open and (block or (is_solved and not is_test)):
            parts[-1].append(_raw(cell, "END QUESTION"))
            is_open = False
        if block and block[1] == "ASSIGNMENT":
            parts.append([_raw(cell, f"ASSIGNMENT CONFIG\n{block[2]}")])
        elif block:
            is_open, is_solved, is_manual = True, False, bool(settings_in(cell, block[2]).get("manual"))
            text = replace(cell, source=BLOCK.sub("", cell.source).strip("\n"))
            parts.append([_raw(cell, f"BEGIN QUESTION\n{block[2]}"), text])
        elif not is_open:
            parts.append([_outside_a_question(cell)])
        elif is_test or cell.kind == "code" or is_model_answer(cell):
            parts.append(_within("TESTS" if is_test else "SOLUTION", cell))
            is_solved = True
        else:
            parts.append(_within("PROMPT", cell) if is_manual else [cell])
    if is_open:
        parts[-1].append(_raw(cells[-1], "END QUESTION"))
    return parts


def _outside_a_question(cell: Cell) -> Cell:
    if cell.kind == "code" and SURELY_A_TEST.match(cell.source):
        raise MarkerFault(cell, "this test does not follow the solution of a question.")
    return replace(cell, source=f"**SOLUTION**\n{cell.source}") if is_model_answer(cell) else cell


def _within(block: str, cell: Cell) -> list[Cell]:
    return [_raw(cell, f"BEGIN {block}"), cell, _raw(cell, f"END {block}")]


def _raw(cell: Cell, text: str) -> Cell:
    return replace(cell, kind="raw", source=f"# {text}")
