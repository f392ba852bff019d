"""Reading what a run reports: one JSON message a line, each merely the student's claim."""

import re
from typing import Annotated, Literal

import msgspec
import numpy as np

from grader.checks.observations import Failure, Observation, Output, Place, Run, Seen, TestResult
from grader.checks.reason import Cause, Reason, because
from grader.checks.values.forms import Array, Plain, Table
from grader.limits import MAX_MESSAGES, MAX_VALUES, MB, Limits
from grader.words.runs import FROM_A_RUN
from grader.words.wording import worded

Count = Annotated[int, msgspec.Meta(ge=0, le=10**8)]
Short = Annotated[str, msgspec.Meta(max_length=1000)]
Long = Annotated[str, msgspec.Meta(max_length=20_000)]


class Message(msgspec.Struct, tag=True, forbid_unknown_fields=True):
    pass


class Packed(msgspec.Struct, forbid_unknown_fields=True):
    dtype: Annotated[str, msgspec.Meta(pattern=r"\A(<f8|<i8|\|b1|\|O|<U[1-9][0-9]{0,6})\Z")]
    shape: Annotated[tuple[Count, ...], msgspec.Meta(max_length=8)]
    data: bytes
    column: Short = ""
    is_index: bool = False
    source: Literal["", "series", "dict"] = ""

    def unpack(self) -> Array:
        if self.dtype == "|O":
            numbers = [
                float.fromhex(word) if {"p", "n"} & set(word) else int(word, 16) for word in self.data.decode().split()
            ]
            return np.array(numbers, object).reshape(self.shape)
        if self.dtype.startswith("<U"):
            self.data.decode("utf-32-le")  # NumPy would take any bytes for characters
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)


class Spot(msgspec.Struct, forbid_unknown_fields=True):
    cell: Count
    step: Count
    seen: Seen
    name: Short
    path: Annotated[tuple[Short, ...], msgspec.Meta(max_length=8)]
    function: Short
    site: Count
    visit: Count
    row_order: Literal[0]


class Lack(msgspec.Struct, forbid_unknown_fields=True):
    kind: Literal["package", "library_name", "file", "system", "memory", "gpu"]
    subject: Short


class Told(msgspec.Struct, forbid_unknown_fields=True):
    key: Short
    arguments: dict[Short, Short | Count]

    def reason(self) -> Reason:
        places = re.findall(r"{(\w+)}", FROM_A_RUN.get(self.key, ""))
        if self.key not in FROM_A_RUN or set(places) != self.arguments.keys():
            raise ValueError("it gives a reason that is none of ours")
        return because(self.key, **self.arguments)


class Found(Message):
    place: Spot
    data: Packed | Annotated[list[Packed], msgspec.Meta(min_length=1)]  # the second is a table
    text: Short = ""
    revised: bool = False
    raised: bool = False
    lack: Lack | None = None
    line: Short = ""

    def value(self) -> Plain:
        if isinstance(self.data, Packed):
            return self.data.unpack()
        table = Table({part.column: part.unpack() for part in self.data})
        table.index = frozenset(part.column for part in self.data if part.is_index)
        table.source = self.data[0].source
        return table


class Shown(Message):
    cell: Count
    kind: Short
    text: str


class Withheld(Message):
    cell: Count


class Raised(Message):
    cell: Count
    step: Count
    kind: Short
    message: Short
    traceback: Long
    went_on: bool
    lack: Lack | None
    limit: Told | None


class Tested(Message):
    key: Short
    outcome: Literal["passed", "failed", "stopped", "equals_anything", "lenient", "tampered"]
    score: float | None
    error: Told | None
    lack: Lack | None
    line: Short


class Exported(Message):
    cell: int
    name: Short
    pickled: bytes  # never loaded here


class Touched(Message):
    file: Short
    written: bool


class Flag(Message):
    name: Literal["overflow", "done"]


DECODER = msgspec.json.Decoder(Found | Shown | Withheld | Raised | Tested | Exported | Touched | Flag)


def read_report(report: bytes, limits: Limits) -> Run:
    """Whatever is valid, up to the first line that is not."""
    run, value_bytes = Run(), 0
    *lines, rest = report.split(b"\n", MAX_MESSAGES)
    for number, line in enumerate(lines, 1):
        try:
            if not line.startswith((b'{"type":"Shown"', b'{"type":"Exported"')):
                value_bytes += len(line)
            if value_bytes > (limits.values_mb + 1) * MB or len(run.observations) > 2 * MAX_VALUES:
                raise ValueError("too many values")
            _add(run, DECODER.decode(line))
        except (ValueError, RecursionError, OverflowError) as error:
            run.refusal = f"message {number} was refused: {error!s:.100}"
            return run
    run.refusal = "the report is cut short" if rest else ""
    return run


def _add(run: Run, message: Message) -> None:
    match message:
        case Found(spot, _, text, revised, raised, lack, line):
            place = Place(*msgspec.structs.astuple(spot))
            run.observations.append(Observation(place, message.value(), text, revised, raised, _as_cause(lack), line))
        case Shown(cell, kind, text):
            run.outputs.append(Output(cell, kind, text))
        case Withheld(cell):
            run.withheld.add(cell)
        case Raised(cell, step, kind, text, traceback, went_on, lack, told):
            limit = told.reason() if told else None
            text = worded(limit) if limit else text
            run.failures.append(Failure(cell, step, kind, text, traceback, went_on, _as_cause(lack), limit))
        case Tested(key, outcome, score, error, lack, line):
            run.tests.append(TestResult(key, outcome, score, error.reason() if error else None, _as_cause(lack), line))
        case Exported(cell, name, pickled):
            run.exports[cell, name] = pickled
        case Touched(file, written):
            (run.written if written else run.read).add(file)
        case Flag(name):
            run.flags.add(name)


def _as_cause(lack: Lack | None) -> Cause | None:
    return Cause(lack.kind, lack.subject) if lack else None
