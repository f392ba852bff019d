"""Which libraries are imported ahead for a notebook. It depends on the notebook's own code, and on nothing else.

The lists are fixed, as these imports run outside the sandbox.
"""

import functools
import re
from collections.abc import Collection, Iterable

SKLEARN = "cluster datasets decomposition discriminant_analysis linear_model metrics model_selection neighbors"
SKLEARN += " pipeline preprocessing svm"

# A notebook asks for a module if every pattern occurs in it.
PATTERNS = {
    "scipy.linalg": ["scipy", "linalg"],
    "matplotlib.pyplot": [r"plot|pylab|seaborn|fontja|Display|\.hist\("],
    "scipy.optimize": ["scipy", "optimize"],
    "pandas": ["pandas"],
    "scipy.stats": ["scipy", "stats"],
    "seaborn": ["seaborn"],
    "sympy": ["sympy"],
    "torch": ["torch"],
    "torch._dynamo": ["torch", "optim"],  # which the first optimiser imports, and which takes as long as torch itself
    **{f"sklearn.{part}": ["sklearn", part] for part in SKLEARN.split()},
}
EVERY_PATTERN = {re.compile(pattern) for patterns in PATTERNS.values() for pattern in patterns}

# It gets the highest rung that it asks for, and all below. So a worker imports each library once, in any order of
# notebooks. The light and common ones come first, as each rung makes a fork slower.
PLOTS = ["matplotlib.pyplot"]
LADDER = [
    ["scipy.linalg"],
    PLOTS,
    ["scipy.optimize"],
    ["pandas"],
    ["scipy.stats", "seaborn"],
    [f"sklearn.{part}" for part in SKLEARN.split()],
]
WITHOUT_PLOTS = 4  # up to pandas, a second ladder leaves Matplotlib out: it makes a fork half as slow again
ASIDE = ["sympy", "torch", "torch._dynamo"]  # heavy, and need none of the others: they go on top of any rung


def modules_for(cells: Iterable[str]) -> list[str]:
    found = set[str]().union(*map(_patterns_in, cells))
    return [module for module, patterns in PATTERNS.items() if found.issuperset(patterns)]


@functools.lru_cache(maxsize=1024)  # a class shares the handout's cells
def _patterns_in(code: str) -> set[str]:
    return {pattern.pattern for pattern in EVERY_PATTERN if pattern.search(code)}


def rungs_for(modules: Collection[str]) -> list[list[str]]:
    asked = set(modules)
    height = max((number for number, rung in enumerate(LADDER, 1) if asked.intersection(rung)), default=0)
    rungs = LADDER[:height]
    if PLOTS[0] not in asked and height <= WITHOUT_PLOTS:
        rungs = [rung for rung in rungs if rung != PLOTS]
    return rungs + [[module] for module in ASIDE if module in asked]
