"""A linear classifier, by steepest descent and by QR."""

import numpy as np

from grader import answer, close, data_file, fair, figure, hidden, labels, translated

train_A = data_file("train_A.data", fmt="%f", delimiter="\t")
train_b = data_file("train_b.data", fmt="%d")
validate_A = data_file("validate_A.data", fmt="%f", delimiter="\t")
validate_b = data_file("validate_b.data", fmt="%d")

STEP, STEPS = 3e-9, 300
WEIGHTS = close(rtol=1e-3, floor=1e-5)
DIAGNOSES = labels(negative=["malignant", "M", "悪性"], positive=["benign", "B", "良性"])
ON_VALIDATION = "These weights are fitted on the validation rows. Fit on the training rows."
FLIPPED = "The labels are flipped: malignant is −1 and benign is +1."


def descend(A, b, step=STEP, steps=STEPS):
    w = np.zeros(A.shape[1])
    for _ in range(steps):
        w = w - step * (A.T @ (A @ w - b))
    return w


def by_qr(A, b):
    Q, R = np.linalg.qr(A)
    return np.linalg.solve(R, Q.T @ b)


def classify(A, w):
    return np.where(A @ w >= 0, 1, -1)


def tallies(A, b, w):
    """What students count or mark once they have classified the rows."""
    calls = classify(A, w)
    correct, safe, critical = np.sum(calls == b), np.sum(calls < b), np.sum(calls > b)
    shares = [scale * count / len(b) for count in (correct, safe + critical) for scale in (1, 100)]
    matrix = np.array([[np.sum(b < 0) - critical, critical], [safe, np.sum(b > 0) - safe]])
    matrices = [matrix, matrix.T, matrix[::-1, ::-1], matrix[::-1, ::-1].T]
    return [correct, safe + critical, safe, critical, np.sum(calls < 0), *shares, *matrices, calls < 0, calls == b]


@answer(points=3, match=WEIGHTS)
def w_descent(train_A, train_b):
    """The weights after 300 steps of steepest descent"""
    return descend(train_A, train_b)


@w_descent.mistake("The step is doubled, so the descent diverges. The update rule has no factor 2.")
def _(train_A, train_b):
    return descend(train_A, train_b, step=2 * STEP)


@w_descent.mistake("The gradient is averaged over the rows. The update rule sums it.")
def _(train_A, train_b):
    return descend(train_A, train_b, step=STEP / len(train_b))


@w_descent.mistake("The loop takes 299 steps, one too few.")
def _(train_A, train_b):
    return descend(train_A, train_b, steps=STEPS - 1)


@w_descent.mistake("The loop takes 301 steps, one too many.")
def _(train_A, train_b):
    return descend(train_A, train_b, steps=STEPS + 1)


@w_descent.mistake("The loop ran twice, for 600 steps. Set the weights to zero in the cell that holds the loop.")
def _(train_A, train_b):
    return descend(train_A, train_b, steps=2 * STEPS)


@w_descent.mistake(ON_VALIDATION)
def _(validate_A, validate_b):
    return descend(validate_A, validate_b)


@w_descent.mistake(FLIPPED)
def _(train_A, train_b):
    return descend(train_A, -train_b)


@answer(points=2, match=DIAGNOSES, implied=True)
def predictions_descent(validate_A, w_descent):
    """The validation rows, classified by the descent weights"""
    return classify(validate_A, w_descent)


@predictions_descent.shown_by
def _(validate_A, validate_b, w_descent):
    return tallies(validate_A, validate_b, w_descent)


@predictions_descent.mistake(FLIPPED)
def _(validate_A, w_descent):
    return -classify(validate_A, w_descent)


# A factorisation by hand takes the lengths of vectors, which the normal equations never do.
FACTORISING = "qr|qr_multiply|QRdecomposition|norm|sqrt|hypot"


@answer(points=3, match=WEIGHTS, forbid=["lstsq", "pinv", "LinearRegression"], unless="qr", require=FACTORISING)
def w_qr(train_A, train_b):
    """The least-squares weights by QR"""
    return by_qr(train_A, train_b)


@w_qr.mistake(ON_VALIDATION)
def _(validate_A, validate_b):
    return by_qr(validate_A, validate_b)


@w_qr.mistake(FLIPPED)
def _(train_A, train_b):
    return by_qr(train_A, -train_b)


@answer(points=2, match=DIAGNOSES, implied=True)
def predictions_qr(validate_A, w_qr):
    """The validation rows, classified by the QR weights"""
    return classify(validate_A, w_qr)


@predictions_qr.shown_by
def _(validate_A, validate_b, w_qr):
    return tallies(validate_A, validate_b, w_qr)


@predictions_qr.mistake(FLIPPED)
def _(validate_A, w_qr):
    return -classify(validate_A, w_qr)


def is_clear(A, w):
    """Which rows lie well away from the boundary."""
    return abs(A @ w) > 0.02 * np.std(A @ w)


@hidden
def draw(rng, train_A, train_b, validate_A, validate_b):
    A, b = np.vstack([train_A, validate_A]), np.concatenate([train_b, validate_b])
    order = rng.permutation(len(b))
    train, spare = order[: len(train_b)], rng.choice(order[len(train_b) :], 2 * len(validate_b))
    T, V = (A[rows] * rng.uniform(0.97, 1.03, A[rows].shape) for rows in (train, spare))
    clear = is_clear(V, descend(T, b[train])) & is_clear(V, by_qr(T, b[train]))
    kept = np.flatnonzero(clear)[: len(validate_b)]
    return {"train_A": T, "train_b": b[train], "validate_A": V[kept], "validate_b": b[spare][kept]}


@fair
def descent_is_stable(train_A):
    return STEP * np.linalg.norm(train_A, 2) ** 2 < 1.9


def confusion(A, b, w):
    (hit, critical), (safe, benign) = [
        [np.sum((b == truth) & (classify(A, w) == call)) for call in (-1, 1)] for truth in (-1, 1)
    ]
    called = f"<th>{translated('Called malignant')}</th><th>{translated('Called benign')}</th>"
    critical, safe = translated("{} critical").format(critical), translated("{} safe").format(safe)
    return f"""<table><tr><td></td>{called}</tr>
    <tr><th>{translated("Malignant")}</th><td>{hit}</td><td>{critical}</td></tr>
    <tr><th>{translated("Benign")}</th><td>{safe}</td><td>{benign}</td></tr></table>"""


@figure
def descent_confusion(validate_A, validate_b, w_descent):
    """Your descent weights on the validation rows"""
    return confusion(validate_A, validate_b, w_descent)


@figure
def qr_confusion(validate_A, validate_b, w_qr):
    """Your QR weights on the validation rows"""
    return confusion(validate_A, validate_b, w_qr)
