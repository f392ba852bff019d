"""What a run reports: one JSON message a line, each merely the student's claim."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec
import numpy as np

from grader.checks.forms import Array, Plain
from grader.limits import MB, Limits

MAX_VALUES = 20_000
MAX_MESSAGES = 100_000
MAX_WORD = 1000  # characters in one item of a text value

Count = Annotated[int, msgspec.Meta(ge=0, le=10**8)]
Short = Annotated[str, msgspec.Meta(max_length=MAX_WORD)]
Long = Annotated[str, msgspec.Meta(max_length=20 * MAX_WORD)]


class Message(msgspec.Struct, tag=True, forbid_unknown_fields=True):
    pass


class Packed(msgspec.Struct, forbid_unknown_fields=True):
    dtype: Annotated[str, msgspec.Meta(pattern=r"\A(<f8|\|b1|<U[1-9][0-9]{0,2})\Z")]
    shape: Annotated[tuple[Count, ...], msgspec.Meta(max_length=8)]
    data: bytes
    column: Short = ""

    @classmethod
    def of(cls, array: Array, column: str = "") -> "Packed":
        if array.dtype.kind == "U" and array.itemsize >= 4 * MAX_WORD:
            array = array.astype(f"<U{MAX_WORD - 1}")
        return cls(array.dtype.str, array.shape, array.tobytes(), column)

    def unpack(self) -> Array:
        if self.dtype.startswith("<U"):
            self.data.decode("utf-32-le")  # NumPy would take any bytes for characters
        if not math.prod(self.shape):
            raise ValueError("an empty value")
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)


class Found(Message):
    cell: Count
    step: Count
    place: Short
    data: Packed | list[Packed]  # the second is a table


class Misfit(Message):
    """A check's own name holds something that cannot be its answer."""

    cell: Count
    name: Short
    description: Short


class Output(Message):
    cell: Count
    kind: Short  # stdout, stderr, clear or a MIME type
    text: str


class Failure(Message):
    cell: Count
    line: Count  # of the statement at which the cell stopped
    kind: Short
    message: Short
    traceback: Long = ""
    missing: Short = ""  # a package that is not installed
    foreign: bool = False  # work was lost to what may well have run on the student's machine


class Touched(Message):
    file: Short
    written: bool


class Flag(Message):
    name: Literal["overflow", "done"]


@dataclass(frozen=True, eq=False)
class Value:
    """What the expression `place` held after a statement of a cell."""

    cell: int
    step: int
    place: str
    data: Plain


@dataclass
class Run:
    values: list[Value] = field(default_factory=list)
    misfits: list[Misfit] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    flags: set[str] = field(default_factory=set)
    refusal: str = ""  # why the rest of the report was not read
    stops: dict[int, tuple[int, str]] = field(default_factory=dict)


DECODER = msgspec.json.Decoder(Found | Misfit | Output | Failure | Touched | Flag)


def read_report(report: bytes, limits: Limits) -> Run:
    """Whatever is valid, up to the first line that is not."""
    run, value_bytes = Run(), 0
    *lines, rest = report.split(b"\n", MAX_MESSAGES)
    for number, line in enumerate(lines, 1):
        try:
            if not line.startswith(b'{"type":"Output"'):
                value_bytes += len(line)
            if value_bytes > (limits.values_mb + 1) * MB or len(run.values) > 2 * MAX_VALUES:
                raise ValueError("too many values")
            _add(run, DECODER.decode(line))
        except (ValueError, RecursionError) as error:
            run.refusal = f"message {number} was refused: {error!s:.100}"
            return run
    run.refusal = "the report is cut short" if rest else ""
    return run


def _add(run: Run, message: Message) -> None:
    match message:
        case Found(cell, step, place, Packed() as data):
            run.values.append(Value(cell, step, place, data.unpack()))
        case Found(cell, step, place, list() as table):
            run.values.append(Value(cell, step, place, {part.column: part.unpack() for part in table}))
        case Misfit():
            run.misfits.append(message)
        case Output():
            run.outputs.append(message)
        case Failure():
            run.failures.append(message)
        case Touched(file, written):
            (run.written if written else run.read).add(file)
        case Flag(name):
            run.flags.add(name)
