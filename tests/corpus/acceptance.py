"""The commonest right, wrong and unearned submissions to the two assignments (model-labelled)."""

from corpus import Case, cancer, lda

IMPORTS = """
import numpy as np
import matplotlib.pyplot as plt
from scipy.optimize import minimize
"""
FRUIT = """
x1 = np.array([9.5, 11.2, 10.3, 11.5, 13.4, 12.9, 14.2])
x2 = np.array([278, 298, 382, 443, 1221, 1305, 1512])
label = np.array(["red"] * 4 + ["green"] * 3)
"""
EXERCISE = """
x1 = np.array([10, 13, 15, 19, 23, 25])
x2 = np.array([17, 18, 18, 16, 17, 16])
label = np.array(["blue", "blue", "blue", "pink", "pink", "pink"])
"""
SCALE = "x1, x2 = [(v - v.mean()) / v.std() for v in (x1, x2)]"
CENTRES = """
points = np.column_stack([x1, x2])
a, m = points[label == label[0]].mean(axis=0), points[label == label[-1]].mean(axis=0)
"""
SOLVE = """
w = np.array([np.cos(np.pi / 6), np.sin(np.pi / 6)])  # starting guess
on_circle = {"type": "eq", "fun": lambda v: np.linalg.norm(v) - 1}
result = minimize(lambda v: -abs(v @ (a - m)), w, constraints=on_circle, method="SLSQP")
print(result.x)
"""
SCATTER = 'plt.scatter(x1, x2, c=label)\nplt.xlabel("x1")\nplt.ylabel("x2")'
BOUNDARY = f"t = np.linspace(-3, 3)\nplt.plot(t, -result.x[0] / result.x[1] * t)\n{SCATTER}"
DIRECT = "w = (m - a) / np.linalg.norm(m - a)"
PREDICT = 'predictions = np.where(points @ w >= 0, "pink", "blue")'
LESSON = (FRUIT, SCALE, SCATTER, CENTRES, SOLVE, BOUNDARY)
STEPS = (EXERCISE, SCALE, CENTRES)
FULL = {"w": True, "predictions": True}
W_ONLY = {"w": True, "predictions": False}  # nothing is classified, and no boundary is drawn
NONE = {"w": False, "predictions": False}

LDA = [
    # Right, in the ways that students write it.
    lda("followslesson", IMPORTS, *LESSON, *STEPS, SOLVE, BOUNDARY, **FULL),
    lda("usesnames", IMPORTS, *STEPS, DIRECT, PREDICT, **FULL),
    lda("exercisefirst", IMPORTS, *STEPS, SOLVE, *LESSON, **W_ONLY),
    lda("oppositesign", IMPORTS, *STEPS, "重み = (a - m) / np.hypot(*(a - m))", **W_ONLY),
    lda("typoinoneplot", IMPORTS, *STEPS, "plt.scater(x1, x2)", SOLVE, **W_ONLY),
    lda(
        "colabheader",
        "!pip install -q japanize-matplotlib\nimport japanize_matplotlib",
        "from google.colab import drive\ndrive.mount('/content/drive')",
        "%matplotlib inline",
        IMPORTS,
        *STEPS,
        SOLVE,
        BOUNDARY + '\nplt.title("決定境界")',
        **FULL,
    ),
    lda(
        "rowsofpoints",
        IMPORTS,
        """
        P = np.array([[10, 17], [13, 18], [15, 18], [19, 16], [23, 17], [25, 16]], dtype=float)
        P = (P - P.mean(axis=0)) / P.std(axis=0, ddof=1)
        gap = P[3:].mean(axis=0) - P[:3].mean(axis=0)
        direction = (gap / np.sqrt(gap @ gap)).reshape(2, 1)
        """,
        **W_ONLY,
    ),
    # Wrong, in the ways that students get it wrong.
    lda("lessononly", IMPORTS, *LESSON, **NONE),
    lda("unscaled", IMPORTS, EXERCISE, CENTRES, DIRECT, PREDICT, **NONE),
    lda("minimised", IMPORTS, *STEPS, SOLVE.replace("-abs", "abs"), w=False),
    lda("notunit", IMPORTS, *STEPS, "w = m - a", PREDICT, w=False, predictions=True),
    lda(
        "fisher",
        IMPORTS,
        *STEPS,
        """
        spread = np.cov(points[:3].T) + np.cov(points[3:].T)
        w = np.linalg.solve(spread, m - a)
        w /= np.linalg.norm(w)
        """,
        w=False,
    ),
    lda("swapscolours", IMPORTS, *STEPS, DIRECT, PREDICT.replace(">=", "<"), w=True, predictions=False),
    lda("importsonly", IMPORTS, **NONE),
    # The right numbers, not worked out.
    lda("typesw", IMPORTS, *STEPS, "w = np.array([0.74212742, -0.67025882])", w=False),
    lda("copieslabels", IMPORTS, *STEPS, DIRECT, "predictions = label", w=True, predictions=False),
    lda("printsanswer", IMPORTS, EXERCISE, 'print("[ 0.74212421 -0.67026249]")', **NONE),
]

LOAD = """
import numpy as np
A, b = np.loadtxt("train_A.data"), np.loadtxt("train_b.data")
V, c = np.loadtxt("validate_A.data"), np.loadtxt("validate_b.data")
"""
DESCENT = """
w_descent = np.zeros(30)
for _ in range(300):
    w_descent = w_descent - 3e-9 * A.T @ (A @ w_descent - b)
predictions_descent = np.where(V @ w_descent >= 0, 1, -1)
"""
QR = """
Q, R = np.linalg.qr(A)
w_qr = np.linalg.solve(R, Q.T @ b)
predictions_qr = np.where(V @ w_qr >= 0, 1, -1)
"""
COLUMNS = """
import numpy as np
def read(name, columns):
    return np.fromfile(f"./{name}.data", sep=" ").reshape(-1, columns)
def hits(w, part):
    scores = read(part + "_A", 30).dot(w)
    print(part, int((scores * read(part + "_b", 1) > 0).sum()))
A, b = read("train_A", 30), read("train_b", 1)
"""
COLUMN_DESCENT = """
w = np.zeros((30, 1))
for step in range(300):
    w -= 3.0 * 10**-9 * A.T.dot(A.dot(w) - b)
hits(w, "train"); hits(w, "validate")
"""
COLUMN_QR = 'q, r = np.linalg.qr(A)\nww = np.linalg.inv(r).dot(q.T).dot(b)\nhits(ww, "validate")'
BY_DESCENT = {"w_descent": True, "predictions_descent": True}
BY_QR = {"w_qr": True, "predictions_qr": True}

CANCER = [
    cancer("usesnames", LOAD, DESCENT, QR, **BY_DESCENT, **BY_QR),
    cancer("followslesson", COLUMNS, COLUMN_DESCENT, COLUMN_QR, **BY_DESCENT, **BY_QR),
    cancer("reusesw", COLUMNS, COLUMN_DESCENT, COLUMN_QR.replace("ww", "w"), **BY_DESCENT, **BY_QR),
    cancer(
        "printingraises",
        COLUMNS,
        COLUMN_DESCENT + 'print("%.9f" % w[0])  # a TypeError on current NumPy',
        COLUMN_QR,
        **BY_DESCENT,
        **BY_QR,
    ),
    cancer("ownpaths", LOAD.replace('("', '("/content/drive/MyDrive/授業/'), DESCENT, QR, **BY_DESCENT, **BY_QR),
    cancer("rawscores", LOAD, DESCENT, QR + "predictions_qr = V @ w_qr", **BY_DESCENT, **BY_QR),
    cancer(
        "singleprecision",
        LOAD,
        "A, b, V = (x.astype('float32') for x in (A, b, V))",
        DESCENT,
        QR,
        **BY_DESCENT,
        **BY_QR,
    ),
    cancer(
        "doubledstep",
        LOAD,
        DESCENT.replace("3e-9", "2 * 3e-9"),
        QR,
        w_descent=False,
        predictions_descent=False,
        **BY_QR,
    ),
    cancer("onestepshort", LOAD, DESCENT.replace("range(300)", "range(1, 300)"), QR, w_descent=False, **BY_QR),
    cancer("fitsvalidation", LOAD, DESCENT, "A, b = V, c", QR, **BY_DESCENT, w_qr=False, predictions_qr=False),
    cancer("descentonly", LOAD, DESCENT, **BY_DESCENT, w_qr=False, predictions_qr=False),
    cancer("descentraises", LOAD, DESCENT.replace("A.T", "A"), QR, w_descent=False, predictions_descent=False, **BY_QR),
    cancer(
        "copieslabels",
        LOAD,
        DESCENT,
        QR.replace("np.where(V @ w_qr >= 0, 1, -1)", "c"),
        **BY_DESCENT,
        w_qr=True,
        predictions_qr=False,
    ),
    cancer(
        "typesw",
        LOAD,
        DESCENT,
        """
        w_qr = np.array([0.869921844, -0.024313948, -0.062679561, -0.003274619, -8.790300861,
            1.7471475, -0.202849407, -6.506451098, 5.061760446, 49.167541566, -0.956591421,
            -0.082052658, -0.007943157, 0.004976908, -27.841944367, 3.30152711, 4.985959134,
            -16.318886295, 10.316289081, -21.332232171, -0.408605816, -0.003345722, -0.000677873,
            0.002510735, 4.531369718, 0.590110016, -0.719368704, -2.158965299, -3.803467225,
            -12.298417038])
        """,
        **BY_DESCENT,
        w_qr=False,
    ),
]

CASES: list[Case] = LDA + CANCER
