"""The declarations that make up a solver module. docs/authoring.md is their manual."""

import inspect
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.checks.matchers import Matcher, custom
from grader.checks.rules import Rules

Match = Matcher | Callable[[Any, Any], bool] | None


@dataclass
class Input:
    """Data that students are given. Its name in the module is its name as a parameter."""

    value: Any = None
    file: str = ""
    fmt: str = "%.17g"
    delimiter: str | None = None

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


def given(value: Any) -> Input:
    """Data that stands in the notebook's cells, or that a student's function is called with."""
    return Input(value)


def data_file(name: str, *, fmt: str = "%.17g", delimiter: str | None = None) -> Input:
    """A file in `data/`: a DataFrame if it is a .csv, or else an array for `np.loadtxt` and `np.savetxt`."""
    return Input(file=name, fmt=fmt, delimiter=delimiter)


@dataclass
class Recipe:
    """A function whose parameters name inputs or earlier answers."""

    compute: Callable[..., Any]

    def __post_init__(self) -> None:
        self.name = self.compute.__name__
        self.needs = list(inspect.signature(self.compute).parameters)
        self.line = self.compute.__code__.co_firstlineno
        self.label = (inspect.getdoc(self.compute) or self.name).splitlines()[0]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.compute(*args, **kwargs)


class hidden(Recipe):
    """Draws unseen data: takes `rng`, `draw_number` and any inputs, and returns the inputs to replace, by name."""


class fair(Recipe):
    """Returns whether a draw may be used."""


class figure(Recipe):
    """Draws the student's own answers for their feedback: a Matplotlib figure, SVG or an HTML table."""


@dataclass
class Mistake(Recipe):
    hint: str
    credit: float


@dataclass(kw_only=True)
class Declared(Recipe):
    """What `@answer` and `@function` have in common."""

    points: float
    match: Matcher | None
    rules: Rules
    mistakes: list[Mistake] = field(default_factory=list)

    def mistake(self, hint: str, *, credit: float = 0) -> Callable[[Callable[..., Any]], Mistake]:
        """Declare a known wrong result, its hint, and the share of the points that it earns."""
        if not isinstance(hint, str):
            raise TypeError(f'write @{self.name}.mistake("the hint")')
        _check_share("credit", credit)

        def declare(compute: Callable[..., Any]) -> Mistake:
            self.mistakes.append(Mistake(compute, hint, credit))
            return self.mistakes[-1]

        return declare


@dataclass(kw_only=True)
class Answer(Declared):
    pinned: bool | None
    implied: bool
    follow_through: float
    confirm: bool
    signs: list[Recipe] = field(default_factory=list)

    def shown_by(self, compute: Callable[..., Any]) -> Recipe:
        """Declare what shows that the step was taken: a value or a `Line`, or a list of them."""
        if not self.implied:
            raise ValueError(f"shown_by is for an implied answer: give {self.name} implied=True")
        self.signs.append(Recipe(compute))
        return self.signs[-1]


@dataclass(kw_only=True)
class Function(Declared):
    each: bool


def answer(
    *,
    points: float,
    match: Match = None,
    pinned: bool | None = None,
    implied: bool = False,
    follow_through: float = 0,
    confirm: bool = True,
    forbid: Sequence[str] = (),
    unless: Sequence[str] = (),
    require: Sequence[str] = (),
) -> Callable[[Callable[..., Any]], Answer]:
    """A value that the notebook must compute. The function's name is the check, its docstring the label."""
    _check_points(points)
    _check_share("follow_through", follow_through, whole=True)
    return lambda compute: Answer(
        compute,
        points=points,
        match=_matcher(match),
        rules=_rules(forbid, unless, require),
        pinned=pinned,
        implied=implied,
        follow_through=follow_through,
        confirm=confirm,
    )


def function(
    *,
    points: float,
    match: Match = None,
    each: bool = False,
    forbid: Sequence[str] = (),
    unless: Sequence[str] = (),
    require: Sequence[str] = (),
) -> Callable[[Callable[..., Any]], Function]:
    """A function that the notebook must define. It is called with the inputs, or with `each` row of them."""
    _check_points(points)
    rules = _rules(forbid, unless, require)
    return lambda compute: Function(compute, points=points, match=_matcher(match), rules=rules, each=each)


@dataclass
class marked:
    """A question that a person marks in `grade review`."""

    label: str
    points: float

    def __post_init__(self) -> None:
        _check_points(self.points)


def _rules(*lists: Sequence[str]) -> Rules:
    return Rules(*((names,) if isinstance(names, str) else tuple(names) for names in lists))


def _matcher(same: Match) -> Matcher | None:
    if same is None or isinstance(same, Matcher):
        return same
    if not inspect.isfunction(same) or same.__name__ == "<lambda>":
        raise TypeError("match must be a matcher such as close(), with its brackets, or a function made with def")
    return custom(same)


def _check_points(points: float) -> None:
    if not 0 <= points < float("inf"):
        raise ValueError("points must be 0 or more")


def _check_share(name: str, share: float, *, whole: bool = False) -> None:
    if not (0 <= share < 1 or (whole and share == 1)):
        raise ValueError(f"{name} is a share of the points, such as 0.5")
