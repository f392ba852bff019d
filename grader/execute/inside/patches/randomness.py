"""Seeds, so that a run repeats exactly."""

import random

import numpy as np
import numpy.random.bit_generator


def seed() -> None:
    random.seed(0)
    np.random.seed(0)
    vars(numpy.random.bit_generator)["randbits"] = random.Random(0).getrandbits  # for an unseeded default_rng()
