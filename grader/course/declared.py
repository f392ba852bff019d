"""What an assignment declares, as data. `declarations.py` has the functions that authors call."""

import inspect
import io
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from grader.checks.matchers import Matcher
from grader.checks.rules import Rules

OURS = (__file__, str(Path(__file__).with_name("declarations.py")), "<string>")  # the last is a dataclass's __init__


@dataclass
class Input:
    """Data that students are given. Its name in the module is its name as a parameter."""

    value: Any = None
    file: str = ""
    fmt: str = "%.17g"
    delimiter: str | None = None
    is_parsed: bool = True  # false for a file that only notebooks read
    set_by: str = ""  # the parsed text of the given statement after which a variable holds this value

    def read(self, content: bytes, **options: Any) -> Any:
        if self.file.lower().endswith(".csv"):
            import pandas

            table = pandas.read_csv(io.BytesIO(content), sep=self.delimiter or ",", **options)
            if table.shape[1] == 1 and set(table.columns[0]) & {";", "\t"}:
                raise ValueError(f"{self.file} reads as one column: give its delimiter=")
            return table
        return np.loadtxt(io.BytesIO(content), delimiter=self.delimiter, encoding="utf-8-sig")

    def write(self, value: Any, published: bytes) -> bytes:
        buffer = io.BytesIO()
        if self.file.lower().endswith(".csv"):
            parsed, spelt = self.read(published), self.read(published, dtype=str)
            value = value.astype(object)
            for column in parsed:  # a value keeps its spelling, such as the zeros of a postcode
                spelling = dict(zip(parsed[column], spelt[column], strict=True))
                value[column] = [spelling.get(item, item) for item in value[column]]
            value.to_csv(buffer, index=False, sep=self.delimiter or ",", lineterminator="\n")
        else:
            np.savetxt(buffer, value, fmt=self.fmt, delimiter=self.delimiter or " ")
        return buffer.getvalue()


@dataclass(eq=False)
class Recipe:
    """A function whose parameters name inputs or earlier answers."""

    compute: Callable[..., Any]

    def __post_init__(self) -> None:
        self.name = self.compute.__name__
        self.needs = list(inspect.signature(self.compute).parameters)
        self.line = self.compute.__code__.co_firstlineno
        self.where = f"{self.compute.__code__.co_filename}, line {self.line}"
        self.label = (inspect.getdoc(self.compute) or self.name).splitlines()[0]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.compute(*args, **kwargs)


class hidden(Recipe):
    """Draws unseen data: takes `rng`, `draw_number` and any inputs, and returns the inputs to replace, by name."""


class fair(Recipe):
    """Returns whether a draw may be used."""


class figure(Recipe):
    """Draws the student's own answers for their feedback: a Matplotlib figure, SVG or an HTML table."""


@dataclass(eq=False)
class Mistake(Recipe):
    hint: str
    credit: float
    code: str = ""  # of one that stands in a notebook: what gives its value there

    @property
    def from_solution(self) -> bool:
        return bool(self.code)


@dataclass(kw_only=True)
class Declared(Recipe):
    """What all automatic checks declare. `building.py` makes the check."""

    points: float
    extra: bool
    confirm: bool
    match: Matcher | None
    rules: Rules
    follow_through: float | None = None  # its share of the points; None is all in a handout, and else none
    mistakes: list[Mistake] = field(default_factory=list)
    from_solution: bool = False  # the reference is what the solution notebook gives, and `compute` is idle

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("follow_through", self.follow_through or 0, whole=True)
        _register(self)

    @property
    def recipes(self) -> list[Recipe]:
        return [self, *self.mistakes]

    def mistake(self, hint: str, *, credit: float = 0) -> Callable[[Callable[..., Any]], Mistake]:
        """Declare a known wrong result, its hint, and the share of the points that it earns."""
        if not isinstance(hint, str):
            raise TypeError(f'write @{self.name}.mistake("the hint")')
        check_share("credit", credit)

        def declare(compute: Callable[..., Any]) -> Mistake:
            self.mistakes.append(Mistake(compute, hint, credit))
            return self.mistakes[-1]

        return declare


@dataclass(kw_only=True)
class Answer(Declared):
    pinned: bool | None
    implied: bool = False
    draws: int = 0  # of hidden data, where the author knows how many rule out luck
    signs: list[Recipe] = field(default_factory=list)

    @property
    def recipes(self) -> list[Recipe]:
        return super().recipes + self.signs

    def shown_by(self, compute: Callable[..., Any]) -> Recipe:
        """Declare what shows that the step was taken: a value or a `Line`, or a list of them."""
        if not self.implied:
            raise ValueError(f"shown_by is for an implied answer: give {self.name} implied=True")
        self.signs.append(Recipe(compute))
        return self.signs[-1]


@dataclass(kw_only=True)
class Function(Declared):
    each: bool = False
    per_call: bool = False  # each call earns its share of the points
    calls: Sequence[tuple[Any, ...]] = ()  # the arguments, where they are not inputs
    hidden_calls: Sequence[tuple[Any, ...]] = ()


@dataclass(kw_only=True)
class Scored(Declared):
    score: Callable[[Any, Any], float]
    bar: float
    is_loss: bool  # lower is better
    labels: Any


@dataclass(kw_only=True)
class Simulated(Declared):
    pass


@dataclass(kw_only=True)
class Satisfying(Declared):
    condition: Recipe
    bounds: tuple[float, float] | None = None  # the least and the most, if that is the condition

    @property
    def recipes(self) -> list[Recipe]:
        return [*super().recipes, self.condition]


@dataclass(kw_only=True)
class Test(Declared):
    is_hidden: bool


@dataclass(eq=False)
class marked:
    """A question that a person marks in `grade review`."""

    label: str
    points: float
    extra: bool = False

    def __post_init__(self) -> None:
        check_points(self.points)
        self.where = caller()
        _register(self)


# Set while a solver is loaded. In Jupyter, a declaration only checks its own arguments.
DECLARED: ContextVar[list[Declared | marked] | None] = ContextVar("declared", default=None)


def _register(declaration: Declared | marked) -> None:
    if (declared := DECLARED.get()) is not None:
        declared.append(declaration)


def caller() -> str:
    """Where the instructor's code called us."""
    frame = inspect.currentframe()
    while frame and frame.f_back and frame.f_code.co_filename in OURS:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}" if frame else ""


def check_points(points: float) -> None:
    if not 0 <= points < float("inf"):
        raise ValueError("points must be 0 or more")


def check_share(name: str, share: float, *, whole: bool = False) -> None:
    if not (0 <= share < 1 or (whole and share == 1)):
        raise ValueError(f"{name} is a share of the points, such as 0.5")
