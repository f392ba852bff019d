"""The declarations in a solution notebook or a solver module. docs/authoring.md is their manual."""

import inspect
import io
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.checks import matchers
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


def given(value: Any) -> Input:
    """Data that stands in the notebook's cells, or that a student's function is called with."""
    return Input(value)


def data_file(name: str, *, fmt: str = "%.17g", delimiter: str | None = None) -> Input:
    """A file in `data/`: a DataFrame if it is a .csv, or else an array for `np.loadtxt` and `np.savetxt`."""
    return Input(file=name, fmt=fmt, delimiter=delimiter)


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
    """What `@answer` and `@function` have in common."""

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
        _check_share("follow_through", self.follow_through or 0, whole=True)
        _register(self)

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
    implied: bool = False
    draws: int = 0  # of hidden data, where the author knows how many rule out luck
    signs: list[Recipe] = field(default_factory=list)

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
    bounds: tuple[float | None, float | None] | None = None  # the least and the most, if that is the condition


@dataclass(kw_only=True)
class Test(Declared):
    is_hidden: bool


def answer(
    *,
    points: float,
    match: Match = None,
    pinned: bool | None = None,
    implied: bool = False,
    follow_through: float | None = None,
    draws: int | None = None,
    confirm: bool = True,
    extra: bool = False,
    forbid: Sequence[str] = (),
    unless: Sequence[str] = (),
    require: Sequence[str] = (),
) -> Callable[[Callable[..., Any]], Answer]:
    """A value that the notebook must compute. The function's name is the check, its docstring the label."""
    _check_points(points)
    if draws is not None and not (isinstance(draws, int) and draws > 0):
        raise ValueError("draws must be a whole number above 0. For none, say confirm=False")
    return lambda compute: Answer(
        compute,
        points=points,
        match=_matcher(match),
        rules=_rules(forbid, unless, require),
        pinned=pinned,
        implied=implied,
        follow_through=follow_through,
        draws=draws or 0,
        confirm=confirm,
        extra=extra,
    )


def function(
    *,
    points: float,
    match: Match = None,
    each: bool = False,
    per_call: bool = False,
    follow_through: float | None = None,
    confirm: bool = True,
    extra: bool = False,
    forbid: Sequence[str] = (),
    unless: Sequence[str] = (),
    require: Sequence[str] = (),
) -> Callable[[Callable[..., Any]], Function]:
    """A function that the notebook must define. It is called with the inputs, or with `each` row of them."""
    _check_points(points)
    rules = _rules(forbid, unless, require)
    return lambda compute: Function(
        compute,
        points=points,
        match=_matcher(match),
        rules=rules,
        each=each,
        per_call=per_call,
        follow_through=follow_through,
        confirm=confirm,
        extra=extra,
    )


def check(
    name: str,
    *,
    points: float,
    label: str = "",
    match: Match = None,
    rows: str | Sequence[str] = "",
    calls: Sequence[Any] = (),
    hidden_calls: Sequence[Any] = (),
    per_call: bool = False,
    score: Callable[[Any, Any], float] | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    labels: Any = None,
    satisfies: Callable[..., bool] | None = None,
    simulated: bool = False,
    pinned: bool | None = None,
    follow_through: float | None = None,
    confirm: bool = True,
    extra: bool = False,
    forbid: Sequence[str] = (),
    unless: Sequence[str] = (),
    require: Sequence[str] = (),
) -> Declared:
    """A variable or function of the notebook, judged by what the solution's own gives."""
    _check_points(points)
    if not isinstance(name, str) or not all(part.isidentifier() for part in name.split(".")):
        raise ValueError('check takes the name of a variable in quotes, as in check("total", points=1)')
    if "." in name and not (calls or hidden_calls):
        raise ValueError(f"a name such as {name} must be a function, with calls=. Store a value in a variable")
    bars = [bar for bar in (at_least, at_most) if bar is not None]
    ways = {"score": score, "satisfies": satisfies, "simulated": simulated, "calls": calls or hidden_calls}
    ways["at_most" if at_least is None else "at_least"] = bars and not score
    chosen = [way for way, value in ways.items() if value]
    takes_matcher = chosen in ([], ["calls"])
    if len(chosen) > 1 or ((match or rows) and not takes_matcher):
        raise ValueError(f"{chosen[0]}= cannot be combined with another way of judging")
    if score and len(bars) != 1:
        raise ValueError("score= goes with one of at_least= and at_most=")
    if per_call and chosen != ["calls"]:
        raise ValueError("per_call= goes with calls=")
    matcher = matchers.rows(rows, _matcher(match)) if rows else _matcher(match)
    shared: dict[str, Any] = {"points": points, "extra": extra, "confirm": confirm, "match": matcher}
    shared |= {"rules": _rules(forbid, unless, require), "from_solution": True, "follow_through": follow_through}
    declared: Declared
    if score:
        declared = Scored(_idle, score=score, bar=bars[0], is_loss=at_least is None, labels=labels, **shared)
    elif satisfies:
        declared = Satisfying(_idle, condition=Recipe(satisfies), **shared)
    elif bars:
        declared = Satisfying(_idle, condition=_within(name, at_least, at_most), bounds=(at_least, at_most), **shared)
    elif simulated:
        declared = Simulated(_idle, **shared)
    elif calls or hidden_calls:
        declared = Function(
            _idle, calls=_as_calls(calls), hidden_calls=_as_calls(hidden_calls), per_call=per_call, **shared
        )
    else:
        declared = Answer(_idle, pinned=pinned, **shared)
    declared.name, declared.label, declared.where = name, label or name, _caller()
    return declared


def _within(name: str, least: float | None, most: float | None) -> Recipe:
    def its_bound(value: Any) -> bool:
        return bool(np.all((least is None or value >= least) & (most is None or value <= most)))

    recipe = Recipe(its_bound)
    recipe.needs, recipe.where = [name], _caller()
    return recipe


def mistake(name: str, value: Any, hint: str, /, *, credit: float = 0) -> None:
    """A known wrong value of a check above, or a wrong function, with its hint and its share of the points."""
    _check_share("credit", credit)
    if not isinstance(hint, str):
        raise TypeError('the hint comes last, as in mistake("sd", x.std(), "Divide by n − 1.")')
    if (declared := DECLARED.get()) is None:
        return
    checks = [each for each in declared if isinstance(each, Answer | Function) and each.name == name]
    if not checks or not checks[0].from_solution or not isinstance(value, str):
        raise ValueError(f'mistake("{name}", …) belongs in the notebook, below a check of that value or function')
    checks[0].mistakes.append(known := Mistake(_idle, hint, credit, code=value))
    known.where = _caller()


def test(
    *, points: float, hidden: bool = False, extra: bool = False, follow_through: float | None = None
) -> Callable[[Callable[[], Any]], Test]:
    """Plain Python on the student's live objects. It passes by finishing."""
    _check_points(points)

    def declare(body: Callable[[], Any]) -> Test:
        if inspect.signature(body).parameters or inspect.isgeneratorfunction(body) or inspect.iscoroutinefunction(body):
            raise TypeError("a test is a plain function without parameters: it uses the notebook's names")
        if DECLARED.get() is None:  # the instructor is running their notebook
            body()
        return Test(
            body,
            points=points,
            is_hidden=hidden,
            extra=extra,
            follow_through=follow_through,
            confirm=False,
            match=None,
            rules=Rules(),
        )

    return declare


test.__test__ = False  # type: ignore[attr-defined]  # for pytest


@dataclass(eq=False)
class marked:
    """A question that a person marks in `grade review`."""

    label: str
    points: float
    extra: bool = False

    def __post_init__(self) -> None:
        _check_points(self.points)
        self.where = _caller()
        _register(self)


# Set while a solver is loaded. In Jupyter, a declaration only checks its own arguments.
DECLARED: ContextVar[list[Declared | marked] | None] = ContextVar("declared", default=None)


def _register(declaration: Declared | marked) -> None:
    if (declared := DECLARED.get()) is not None:
        declared.append(declaration)


def _caller() -> str:
    """Where the instructor's code called us."""
    frame = inspect.currentframe()
    while frame and frame.f_back and frame.f_code.co_filename in (__file__, "<string>"):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}" if frame else ""


def _idle() -> None:
    """Stands for the recipe of a check whose reference comes from the solution notebook."""


def _as_calls(calls: Sequence[Any]) -> list[tuple[Any, ...]]:
    return [arguments if isinstance(arguments, tuple) else (arguments,) for arguments in calls]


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
