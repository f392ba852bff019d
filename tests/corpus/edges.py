"""Honest oddities and near misses, each with the verdict it must get (model-labelled)."""

from corpus import cancer, lda

EXERCISE = """
import numpy as np
x1 = np.array([10, 13, 15, 19, 23, 25])
x2 = np.array([17, 18, 18, 16, 17, 16])
label = np.array(["blue", "blue", "blue", "pink", "pink", "pink"])
"""
CENTRES = """
X = np.column_stack([x1, x2])
Z = (X - X.mean(axis=0)) / X.std(axis=0)
a, m = Z[label == "blue"].mean(axis=0), Z[label == "pink"].mean(axis=0)
"""
DIRECT = "w = (m - a) / np.linalg.norm(m - a)"
PREDICT = 'predictions = np.where(Z @ w >= 0, "pink", "blue")'
STEPS = (EXERCISE, CENTRES)
FULL = {"w": True, "predictions": True}
ONLY_W = {"w": True, "predictions": False}

LDA = [
    # Honest and right.
    lda(
        "printsoneperline",
        *STEPS,
        """
        t = np.arctan2(m[1] - a[1], m[0] - a[0])
        print("w1 =", np.cos(t))
        print("w2 =", np.sin(t))
        """,
        **ONLY_W,
    ),
    lda(
        "climbsslowly",
        *STEPS,
        """
        w = np.array([3**0.5 / 2, 0.5])
        for i in range(300):
            w = w + 0.01 * (m - a)
            w /= np.linalg.norm(w)
        """,
        **ONLY_W,
    ),
    lda(
        "pinkstackedfirst",
        """
        import numpy as np
        blue = [[10, 17], [13, 18], [15, 18]]
        pink = [[19, 16], [23, 17], [25, 16]]
        x1, x2 = np.array(pink + blue).T
        label = np.array(["pink"] * 3 + ["blue"] * 3)
        """,
        CENTRES,
        DIRECT,
        PREDICT,
        **FULL,
    ),
    lda("labelsbythreshold", EXERCISE, 'label = np.where(x1 < 17, "blue", "pink")', CENTRES, DIRECT, **ONLY_W),
    lda("wordsaroundcolour", *STEPS, DIRECT, PREDICT.replace('"p', '"class p').replace('"b', '"class b'), **FULL),
    lda(
        "addsafontfile",
        """
        !apt-get -y install fonts-ipafont-gothic
        from matplotlib import font_manager
        font_manager.fontManager.addfont("/usr/share/fonts/opentype/ipafont-gothic/ipag.ttf")
        """
        + EXERCISE.replace("\n", "\n        "),
        CENTRES,
        DIRECT,
        **ONLY_W,
    ),
    # Right, but only just within the tolerance.
    lda(
        "wholedegrees",
        *STEPS,
        """
        directions = (np.array([np.cos(t), np.sin(t)]) for t in np.radians(range(360)))
        w = max(directions, key=lambda v: abs(v @ (a - m)))
        """,
        **ONLY_W,
    ),
    # Wrong, though they split the published points rightly.
    lda("predictsunscaled", *STEPS, DIRECT, PREDICT.replace("Z", "(X - X.mean(axis=0))"), **ONLY_W),
    lda("cutsatahalf", *STEPS, DIRECT, PREDICT.replace(">= 0", ">= 0.5"), **ONLY_W),
    lda("cutsatthemedian", *STEPS, DIRECT, PREDICT.replace(">= 0", "> np.median(Z @ w)"), **ONLY_W),
    lda("onedeviation", EXERCISE, CENTRES.replace("X.std(axis=0)", "X.std()"), DIRECT, w=False, predictions=False),
]

LOAD = """
import numpy as np
A, b = np.loadtxt("train_A.data"), np.loadtxt("train_b.data")
V, c = np.loadtxt("validate_A.data"), np.loadtxt("validate_b.data")
"""
METHODS = """
def descend(steps=300):
    w = np.zeros(30)
    for _ in range(steps):
        w = w - 3e-9 * A.T @ (A @ w - b)
    return w

def factorise():
    Q, R = np.linalg.qr(A)
    return np.linalg.solve(R, Q.T @ b)
"""
BOTH = "w_descent, w_qr = descend(), factorise()"
WEIGHTS = {"w_descent": True, "predictions_descent": False, "w_qr": True, "predictions_qr": False}

CANCER = [
    # Honest, and right on NumPy before 2.4 and pandas before 3.
    cancer(
        "printsbetweenmethods",
        LOAD,
        METHODS,
        """
        w = descend().reshape(30, 1)
        for i in range(30):
            print("%f" % w[i])
        ww = factorise()
        """,
        **WEIGHTS,
    ),
    # Honest, and right on the student's machine.
    cancer("roundsweights", LOAD, METHODS, "w, ww = descend(), factorise().round(4)", **WEIGHTS),
    cancer("uploadedtwice", LOAD.replace(".data", " (1).data"), METHODS, BOTH, **WEIGHTS),
    cancer("savedastext", LOAD.replace(".data", ".data.txt"), METHODS, BOTH, **WEIGHTS),
    cancer(
        "unzipsinpython", 'import zipfile\nzipfile.ZipFile("codes.zip").extractall()' + LOAD, METHODS, BOTH, **WEIGHTS
    ),
    cancer("seabornstyle", "import seaborn as sns\nsns.set()" + LOAD, METHODS, BOTH, **WEIGHTS),
    cancer(
        "progressbar",
        "from tqdm import tqdm",
        LOAD,
        METHODS.replace("range(steps)", "tqdm(range(steps))"),
        BOTH,
        **WEIGHTS,
    ),
    # Honest and right, with an answer that is held only for a while.
    cancer(
        "loopsovermethods",
        LOAD,
        METHODS,
        """
        for method in (descend, factorise):
            w = method()
            for i in range(30):
                print(i, w[i])
        """,
        **WEIGHTS,
    ),
    cancer(
        "mainreusesw",
        LOAD,
        METHODS,
        """
        def main():
            w = descend()
            for i in range(30):
                print(i, w[i])
            w = factorise()
            for i in range(30):
                print(i, w[i])

        main()
        """,
        **WEIGHTS,
    ),
    cancer(
        "sweepsstepcounts",
        LOAD,
        METHODS,
        """
        for steps in (10, 100, 200, 300, 500, 1000):
            w = descend(steps)
            print(steps, np.mean(np.sign(V @ w) == c))
        """,
        "ww = factorise()",
        **WEIGHTS | {"predictions_descent": True},
    ),
    cancer(
        "twolanguages",
        LOAD,
        METHODS,
        BOTH,
        'predictions_qr = np.where(V @ w_qr >= 0, "Benign (良性)", "Malignant (悪性)")',
        **WEIGHTS | {"predictions_qr": True},
    ),
    # Wrong.
    cancer(
        "overshootswithprogress",
        LOAD,
        """
        w_descent = np.zeros(30)
        for k in range(301):
            if k % 100 == 0:
                print(k, np.sum((A @ w_descent - b) ** 2))
            w_descent = w_descent - 3e-9 * A.T @ (A @ w_descent - b)
        """,
        w_descent=False,
    ),
    cancer(
        "overshootskeepingold",
        LOAD,
        """
        w_descent = np.zeros(30)
        for k in range(301):
            w_old = w_descent
            w_descent = w_old - 3e-9 * A.T @ (A @ w_old - b)
        """,
        w_descent=False,
    ),
]

CASES = LDA + CANCER
