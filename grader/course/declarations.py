"""The declarations in a solution notebook or a solver module. docs/authoring.md is their manual."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grader.checks import matchers
from grader.checks.matchers import Matcher, custom
from grader.checks.rules import Rules
from grader.course.declared import (
    DECLARED,
    Answer,
    Declared,
    Function,
    Input,
    Mistake,
    Recipe,
    Satisfying,
    Scored,
    Simulated,
    Test,
    caller,
    check_points,
    check_share,
)

Match = Matcher | Callable[[Any, Any], bool] | None


def given(value: Any) -> Input:
    """Data that stands in the notebook's cells, or that a student's function is called with."""
    return Input(value)


def data_file(name: str, *, fmt: str = "%.17g", delimiter: str | None = None) -> Input:
    """A file in `data/`: a DataFrame if it is a .csv, or else an array for `np.loadtxt` and `np.savetxt`."""
    return Input(file=name, fmt=fmt, delimiter=delimiter)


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
    check_points(points)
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
    check_points(points)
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
    check_points(points)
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
        bounds = -math.inf if at_least is None else float(at_least), math.inf if at_most is None else float(at_most)
        declared = Satisfying(_idle, condition=_within(name, *bounds), bounds=bounds, **shared)
    elif simulated:
        declared = Simulated(_idle, **shared)
    elif calls or hidden_calls:
        declared = Function(
            _idle, calls=_as_calls(calls), hidden_calls=_as_calls(hidden_calls), per_call=per_call, **shared
        )
    else:
        declared = Answer(_idle, pinned=pinned, **shared)
    declared.name, declared.label, declared.where = name, label or name, caller()
    return declared


def _within(name: str, least: float, most: float) -> Recipe:
    def its_bound(value: Any) -> bool:
        return bool(np.all((value >= least) & (value <= most)))

    recipe = Recipe(its_bound)
    recipe.needs, recipe.where = [name], caller()
    return recipe


def mistake(name: str, value: Any, hint: str, /, *, credit: float = 0) -> None:
    """A known wrong value of a check above, or a wrong function, with its hint and its share of the points."""
    check_share("credit", credit)
    if not isinstance(hint, str):
        raise TypeError('the hint comes last, as in mistake("sd", x.std(), "Divide by n − 1.")')
    if (declared := DECLARED.get()) is None:
        return
    checks = [each for each in declared if isinstance(each, Answer | Function) and each.name == name]
    if not checks or not checks[0].from_solution or not isinstance(value, str):
        raise ValueError(f'mistake("{name}", …) belongs in the notebook, below a check of that value or function')
    checks[0].mistakes.append(known := Mistake(_idle, hint, credit, code=value))
    known.where = caller()


def test(
    *, points: float, hidden: bool = False, extra: bool = False, follow_through: float | None = None
) -> Callable[[Callable[[], Any]], Test]:
    """Plain Python on the student's live objects. It passes by finishing."""
    check_points(points)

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
