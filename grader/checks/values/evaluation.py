"""The value of one of SymPy's expressions at one point, at a bounded cost."""

import sys
from typing import Any

from grader.checks.values.entries import is_a

VANISHING = 1e-50  # what rounding leaves of a sum that is 0, beside its terms
LARGEST = 1e300  # a tower of powers is given up before it is computed
LARGEST_ARGUMENT = 1e4  # of a special function, whose cost may grow with it
PERIODIC = ("sin", "cos", "tan", "cot")
ELEMENTARY = {name: name for name in (*PERIODIC, "exp", "log", "atan", "sinh", "cosh", "tanh")} | {"Abs": "fabs"}


def is_unknown(node: Any) -> bool:
    """A symbol, or what stands for one: f(x), and its derivatives in a differential equation."""
    return is_a(node.expr if node.is_Derivative else node, "AppliedUndef") or is_a(node, "Symbol", "Indexed")


class Evaluation:
    """At one point, from the inside out, so that no step starts from a number that is too large."""

    def __init__(self, names: dict[Any, str], point: dict[str, Any], noise: float) -> None:
        self.mpmath, self.sympy = sys.modules["mpmath"], sys.modules["sympy"]
        self.known = {unknown: point[name] for unknown, name in names.items()}
        self.noise, self.stays_real = noise, True

    def result(self, expression: Any) -> Any:
        if expression.is_Number and expression.is_infinite:
            return self.mpmath.mpf(float(expression))
        try:
            return self._value(expression)
        except RecursionError:
            raise
        except Exception:  # it has no value here, which SymPy and mpmath say in many ways
            return self.mpmath.nan

    def _value(self, node: Any) -> Any:
        if node not in self.known:
            value = self._computed(node)
            if not abs(value) < LARGEST:
                raise OverflowError
            self.stays_real &= not value.imag
            self.known[node] = value if abs(value) > 1 / LARGEST else self.mpmath.mpf(0)
        return self.known[node]

    def _computed(self, node: Any) -> Any:
        mpmath, name = self.mpmath, type(node).__name__
        if node.is_Rational:
            return mpmath.mpf(node.p) / node.q
        if node.is_Order:  # the rest of a series
            return mpmath.mpf(0)
        if node.is_Piecewise:
            point = {part: self._as_sympy(value) for part, value in self.known.items() if is_unknown(part)}
            return self._value(next(piece for piece, condition in node.args if condition.xreplace(point)))
        if not node.args or is_a(node, "ComplexRootOf"):
            return node._to_mpmath(mpmath.mp.prec, allow_ints=False)
        arguments = [self._value(part) for part in node.args]
        if node.is_Add:
            total = mpmath.fsum(arguments)
            return total if abs(total) > self.noise * max(map(abs, arguments)) else mpmath.mpf(0)
        if node.is_Mul:
            return mpmath.fprod(arguments)
        if node.is_Pow:
            return mpmath.power(*arguments)
        if name in ELEMENTARY:
            value = getattr(mpmath, ELEMENTARY[name])(*arguments)
            return mpmath.mpf(0) if name in PERIODIC and abs(value) < VANISHING * abs(arguments[0]) else value
        if max(map(abs, arguments)) > LARGEST_ARGUMENT and name not in ("Max", "Min", "sign", "re", "im"):
            raise OverflowError
        return node.func(*map(self._as_sympy, arguments))._to_mpmath(mpmath.mp.prec, allow_ints=False)

    def _as_sympy(self, number: Any) -> Any:
        if self.mpmath.isint(number):
            return self.sympy.Integer(int(number.real))
        return self.sympy.Expr._from_mpmath(number, self.mpmath.mp.prec)
