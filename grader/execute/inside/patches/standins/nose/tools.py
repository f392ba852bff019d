"""unittest's assertions under nose's names, such as assert_equal."""

import functools
import re
import time
import unittest
from collections.abc import Callable
from typing import Any

_OLD_NAMES = {
    "assert_equals": "assert_equal",
    "assert_not_equals": "assert_not_equal",
    "assert_almost_equals": "assert_almost_equal",
    "assert_not_almost_equals": "assert_not_almost_equal",
    "assert_raises_regexp": "assert_raises_regex",
    "assert_regexp_matches": "assert_regex",
    "assert_not_regexp_matches": "assert_not_regex",
    "assert_items_equal": "assert_count_equal",
}
_case = unittest.TestCase()
_assertions = {
    re.sub("([A-Z])", r"_\1", name).lower(): getattr(_case, name)
    for name in dir(_case)
    if re.match("assert[A-Z]", name)
}
_assertions.update({old: _assertions[new] for old, new in _OLD_NAMES.items()})
globals().update(_assertions)

__all__ = ["TimeExpired", "eq_", "istest", "make_decorator", "nottest", "ok_", "raises", "timed", "with_setup"]
__all__ += list(_assertions)


def ok_(condition: object, msg: object = None) -> None:
    if not condition:
        raise AssertionError(msg)


def eq_(a: object, b: object, msg: object = None) -> None:
    ok_(a == b, msg or f"{a!r} != {b!r}")


def raises(*errors: type[BaseException]) -> Callable[[Callable[..., Any]], Callable[..., None]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., None]:
        @functools.wraps(function)
        def checked(*arguments: object, **options: object) -> None:
            with _case.assertRaises(errors):
                function(*arguments, **options)

        return checked

    return decorate


make_decorator = functools.wraps


class TimeExpired(AssertionError):
    pass


def timed(limit: float) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def checked(*arguments: object, **options: object) -> Any:
            began = time.monotonic()
            result = function(*arguments, **options)
            if time.monotonic() - began > limit:
                raise TimeExpired(f"Time limit ({limit}) exceeded")
            return result

        return checked

    return decorate


def with_setup(setup: object = None, teardown: object = None) -> Callable[[Any], Any]:
    """As in nose, it only notes the two on the function. Its runner would call them, and no notebook has that."""

    def decorate(function: Any) -> Any:
        function.setup, function.teardown = setup, teardown
        return function

    return decorate


def istest(function: Any) -> Any:
    return function


nottest = istest
