"""Seeds, so that a run repeats exactly."""

import functools
import numbers
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.random.bit_generator

_number = 0  # the run's seed. Any other than 0 also changes the seeds that the notebook sets


def adopt(torch: Any) -> None:
    """Once it is imported, which may be in the middle of a run."""

    real = torch.manual_seed
    torch.default_generator.manual_seed(_number)
    torch.manual_seed = functools.wraps(real)(lambda seed: real(_other(seed, _number) if _number else seed))


def seed(number: int = 0) -> None:
    global _number
    _number = number
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(number)
    random.seed(number)
    np.random.seed(number)
    vars(numpy.random.bit_generator)["randbits"] = random.Random(number).getrandbits  # for an unseeded default_rng()


def vary(number: int, namespace: dict[str, Any], *, unrounded: bool) -> None:
    """From now on, other numbers than `seed()` gives: from the notebook's generators, and whatever seeds it sets."""
    seed(number)
    for position, generator in enumerate(list(namespace.values())):
        if isinstance(generator, np.random.Generator):
            bits = generator.bit_generator
            bits.state = type(bits)([number, position]).state
        elif isinstance(generator, (np.random.RandomState, random.Random)):
            generator.seed(_other(position, number))
    for module, name in ((random, "seed"), (np.random, "seed"), (np.random, "default_rng")):
        vars(module)[name] = varied = _with_other_seed(real := getattr(module, name), number)
        namespace.update({alias: varied for alias, value in namespace.items() if value is real})
    for name in ("RandomState", "SeedSequence", "PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"):
        vars(np.random)[name] = _class_with_other_seed(getattr(np.random, name), number)
    vars(random)["Random"] = _class_with_other_seed(random.Random, number)
    if unrounded:
        namespace.setdefault("round", lambda value, ndigits=None: value if ndigits else round(value, ndigits))
        vars(np)["round"] = lambda value, decimals=0, real=np.round: value if decimals else real(value)


def _other(given: Any, number: int) -> Any:
    return (int(given) * 1_000_003 + number) % 2**32 if isinstance(given, numbers.Integral) else given


def _with_other_seed(function: Callable[..., Any], number: int) -> Callable[..., Any]:
    def varied(*args: Any, **options: Any) -> Any:
        others = {name: _other(value, number) if name == "seed" else value for name, value in options.items()}
        return function(*(_other(each, number) for each in args[:1]), *args[1:], **others)

    return varied


def _class_with_other_seed(real: Any, number: int) -> type:
    """Libraries ask whether a generator is one of these, so the real class's objects still are."""

    class Alike(type(real)):  # type: ignore[misc]
        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, real)

    def begin(self: Any, *args: Any, **options: Any) -> None:
        _with_other_seed(functools.partial(real.__init__, self), number)(*args, **options)

    return Alike(real.__name__, (real,), {"__init__": begin, "__module__": real.__module__})
