"""The child's end of the report: writes messages, and keeps the notebook's output within its limits."""

import base64
import io
import json
import os
from typing import Any

from grader.checks.observations import Failure, Place, TestResult
from grader.checks.reason import Reason, because
from grader.checks.values.forms import Array, Plain, Table
from grader.execute.job import Job
from grader.limits import MAX_MESSAGES, MAX_VALUES, MB

SHOWN_TEXT = 50_000  # characters of one cell's printing that are kept
SHOWN_OUTPUTS = 200  # for one cell

Packed = dict[str, Any] | list[dict[str, Any]]  # an array, or a table's columns
ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=vars)


class Stopped(KeyboardInterrupt):
    """A cell reached a limit. Like an interrupt, it passes `except Exception`."""

    def __init__(self, limit: Reason) -> None:
        super().__init__(limit)
        self.limit = limit


def encodable(text: object, most: int) -> str:
    return str(text)[:most].encode(errors="replace").decode()


def packed(value: Plain) -> Packed:
    if isinstance(value, Table):
        columns = [
            _packed_array(column) | {"column": encodable(name, 300), "is_index": name in value.index}
            for name, column in value.items()
        ]
        columns[0]["source"] = value.source
        return columns
    return _packed_array(value)


def _packed_array(array: Array) -> dict[str, Any]:
    if array.dtype.kind == "O":  # Python's own numbers, which hexadecimal spells exactly at any size
        data = " ".join(hex(item) if isinstance(item, int) else item.hex() for item in array.flat).encode()
    else:
        data = array.tobytes()
    return {"dtype": array.dtype.str, "shape": array.shape, "data": base64.b64encode(data).decode()}


def _line(kind: str, fields: dict[str, Any]) -> bytes:
    """`grader.execute.messages` reads it."""
    return ENCODER.encode({"type": kind, **fields}).encode(errors="replace") + b"\n"


class Channel:
    def __init__(self, report: int, progress: int, job: Job) -> None:
        self.report, self.progress, self.limits = report, progress, job.limits
        self.keeps_outputs = job.keeps_outputs
        self.pid = os.getpid()
        self.cell = self.step = 0
        self.printed = self.shown = 0  # in this cell
        self.output_bytes = self.outputs = self.value_bytes = self.values = 0
        self.recent: list[str] = []  # printed by this cell
        self.overflowed = False
        self._stream, self._unsent = "stdout", list[str]()
        self._withheld = 0  # the latest cell whose outputs were not kept
        self._touched = set[tuple[str, bool]]()

    def move_to(self, report: int, progress: int) -> None:
        """In a checkpoint's fork. What the checkpoint has used of each allowance stays used."""
        os.close(self.report)
        os.close(self.progress)
        self.report, self.progress, self.pid = report, progress, os.getpid()
        self.cell = self._withheld = 0  # the notebook has other numbers for its cells

    def flag(self, name: str) -> None:
        os.write(self.report, _line("Flag", {"name": name}))

    def failure(self, failure: Failure) -> None:
        self.flush()
        os.write(self.report, _line("Raised", vars(failure)))

    def tested(self, result: TestResult) -> None:
        os.write(self.report, _line("Tested", vars(result)))

    def exported(self, name: str, pickled: bytes) -> None:
        line = _line("Exported", {"cell": self.cell, "name": name, "pickled": base64.b64encode(pickled).decode()})
        if os.fstat(self.report).st_size + len(line) < self.limits.report_bytes - MB:
            os.write(self.report, line)

    def at(self, cell: int, step: int) -> None:
        if cell != self.cell:
            self.printed, self.shown, self.recent = 0, 0, []
        self.cell, self.step = cell, step
        os.write(self.progress, b"at %d %d\n" % (cell, step))

    def forkable(self) -> None:
        os.write(self.progress, b"forkable %d %d\n" % (self.cell, self.step))

    def ask_to_signal(self, pid: int, signal: int) -> None:
        os.write(self.progress, b"kill %d %d\n" % (pid, signal))

    def touched(self, file: str, written: bool) -> None:
        if (file, written) not in self._touched:
            self._touched.add((file, written))
            os.write(self.report, _line("Touched", {"file": file, "written": written}))

    def value(self, place: Place, data: Packed, *, is_named: bool, **details: object) -> None:
        """Values under a check's own name have their own half of the allowance."""
        line = _line("Found", {"place": vars(place), "data": data, **details})
        share = 1 if is_named else 0.5
        if self.values < 2 * share * MAX_VALUES and self.value_bytes + len(line) <= share * self.limits.values_mb * MB:
            self.values += 1
            self.value_bytes += len(line)
            os.write(self.report, line)
        elif not self.overflowed:
            self.overflowed = True
            self.flag("overflow")

    @property
    def has_room(self) -> bool:
        is_full = self.output_bytes >= self.limits.output_mb * MB or self.outputs >= MAX_MESSAGES // 4
        return self.keeps_outputs and not is_full and self.shown < SHOWN_OUTPUTS

    def note_if_withheld(self) -> None:
        if not self.keeps_outputs and self.cell != self._withheld:
            self._withheld = self.cell
            os.write(self.report, _line("Withheld", {"cell": self.cell}))

    def output(self, kind: str, text: str) -> None:
        self.flush()
        self.note_if_withheld()
        if self.has_room:
            line = _line("Shown", {"cell": self.cell, "kind": kind, "text": text})
            if self.output_bytes + len(line) <= self.limits.output_mb * MB:
                self.output_bytes += len(line)
                self.outputs += 1
                self.shown = 0 if kind == "clear" else self.shown + (-1 if kind == "update" else 1)
                os.write(self.report, line)

    def print(self, stream: str, text: str) -> None:
        room = SHOWN_TEXT - self.printed
        self.printed += len(text)
        if text and room >= 0:
            if stream != self._stream:
                self.flush()
                self._stream = stream
            self._unsent.append(text[:room])
            if len(text) > room:
                self.output("large", "")
            if stream == "stdout":
                self.recent.append(text[:room])
        if self.printed > self.limits.output_mb * MB:
            raise Stopped(because("cell_output", size=str(self.limits.output_mb)))

    def flush(self) -> None:
        if self._unsent:
            text, self._unsent = "".join(self._unsent), []
            self.output(self._stream, text)


class Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, channel: Channel, name: str) -> None:
        self.channel, self.name = channel, name

    def write(self, text: Any) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self.channel.print(self.name, text)
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1 if self.name == "stdout" else 2

    def close(self) -> None:
        pass
