"""Seeds, so that a run repeats exactly."""

import random

import numpy as np
import numpy.random.bit_generator


def seed(number: int = 0) -> None:
    random.seed(number)
    np.random.seed(number)
    vars(numpy.random.bit_generator)["randbits"] = random.Random(number).getrandbits  # for an unseeded default_rng()


def vary(number: int) -> None:
    """Other numbers than `seed()` gives, whatever seeds the notebook sets."""
    seed(number)
    unseeded = np.random.default_rng
    vars(random)["seed"] = vars(np.random)["seed"] = lambda *_, **__: None
    vars(np.random)["default_rng"] = lambda seed=None: seed if isinstance(seed, np.random.Generator) else unseeded()
