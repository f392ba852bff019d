"""Short notebooks, by grade and by a pool of real kernels: python short.py [OTHER_GRADE]

The kernels run one of each case. OTHER_GRADE is the `grade` command of another version, to compare with.
"""

import sys
import tempfile
from pathlib import Path

from baselines import kernel_pool
from classes import ROUNDS, acceptance, grade, spread, write_class

STUDENTS = 300


def main(work: Path, other: list[str]) -> None:
    paths = write_class(work / "class", STUDENTS)
    grade(paths[0], work / "results")  # builds Matplotlib's font cache, once for each machine
    over_kernels, over_other = [], []
    for _ in range(ROUNDS):
        kernels = STUDENTS * kernel_pool(paths[: len(acceptance.CASES)])
        ours = grade(work / "class", work / "results")
        print(f"kernel pool {kernels:.0f} s, grade {ours:.1f} s", flush=True)
        over_kernels.append(kernels / ours)
        if other:
            over_other.append(grade(work / "class", work / "results", program=other) / ours)
    print(f"{STUDENTS} short notebooks: {spread(over_kernels)} as fast as the kernel pool")
    if other:
        print(f"and {spread(over_other)} as fast as the other version")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
