"""A small toolbox of functions"""

from grader import function, given, hidden

phrase = given(["portable network graphics", "Read  the manual", " as soon as possible ", "python", "Light-year scale"])
values = given([[3, 1, 4, 1, 5, 2], [-7, -9, -4, -4, -8, -1], [9, 8, 7, 6, 5, 4], [0, 2, 2, 1, 6, 3]])
n = given([0, 1, 2, 5, 10, 25, 40])
number = given([0, 1, 6, 37, 255, 1024, 2**61 + 12345])

WORDS = ["amber", "Brook", "cedar", "dune", "Elm", "fern", "gorse", "heath", "ivy", "kelp", "Larch", "moss"]


@function(points=2, each=True)
def acronym(phrase):
    """The capital first letters of the words"""
    return "".join(word[0] for word in phrase.split()).upper()


@function(points=2, each=True)
def running_max(values):
    """The largest value so far, at each position"""
    return [max(values[: i + 1]) for i in range(len(values))]


@function(points=3, each=True)
def derangements(n):
    """The exact number of derangements of n things"""
    count = 1
    for k in range(1, n + 1):
        count = k * count + (-1) ** k
    return count


@function(points=2, each=True, forbid=["bin", "format", "binary_repr", "base_repr"])
def to_binary(number):
    """The binary digits of a whole number, as text"""
    return f"{number:b}"


@hidden
def draw(rng):
    def words(count):
        return [str(word) for word in rng.choice(WORDS, count)]

    rows = [rng.integers(low, high, 6).tolist() for low, high in [(0, 20), (-30, -1), (-9, 9), (0, 5)]]
    return {
        "phrase": [
            " ".join(words(3)),
            "  ".join(words(3)),
            f" {' '.join(words(4))} ",
            words(1)[0],
            "{}-{} {}".format(*words(3)),
        ],
        "values": rows,
        "n": [0, 1, *(int(rng.integers(low, high)) for low, high in [(3, 5), (6, 10), (11, 18), (26, 35), (41, 60)])],
        "number": [0, 1, *rng.integers(2, 5000, 4).tolist(), 2**61 + int(rng.integers(1000, 10**9))],
    }
