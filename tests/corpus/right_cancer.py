"""Honest notebooks for `breast_cancer` with no mistake, each in a style of its own (model-labelled)."""

from corpus import Case, cancer


def right(student: str, *cells: str) -> Case:
    return cancer(student, *cells, w_descent=True, predictions_descent=True, w_qr=True, predictions_qr=True)


def only_weights(student: str, *cells: str, by_descent: bool = False) -> Case:
    """It classifies no validation rows, unless `by_descent`."""
    return cancer(student, *cells, w_descent=True, predictions_descent=by_descent, w_qr=True, predictions_qr=False)


CASES = [
    # Ways of loading the files.
    right(
        "purepython",
        """
        from operator import mul

        def table(name):
            f = open(name)
            rows = [[float(x) for x in line.split()] for line in f.readlines()]
            f.close()
            return rows

        def dot(u, v):
            return sum(map(mul, u, v))

        rows = table("train_A.data")
        cols = list(zip(*rows))
        target = [r[0] for r in table("train_b.data")]
        """,
        """
        gram = [[dot(u, v) for v in cols] for u in cols]
        moment = [dot(u, target) for u in cols]
        weights = [0] * 30
        for _ in range(300):
            weights = [x - 0.000000003 * (dot(g, weights) - t) for x, g, t in zip(weights, gram, moment)]
        """,
        """
        q, r = [], [[0] * 30 for _ in range(30)]
        for j, v in enumerate(cols):  # modified Gram–Schmidt
            for i, e in enumerate(q):
                r[i][j] = dot(e, v)
                v = [x - r[i][j] * y for x, y in zip(v, e)]
            r[j][j] = dot(v, v) ** 0.5
            q.append([x / r[j][j] for x in v])
        weights2 = [0] * 30
        for i in reversed(range(30)):
            weights2[i] = (dot(q[i], target) - dot(r[i], weights2)) / r[i][i]
        """,
        """
        guesses = [1 if dot(y, weights) >= 0 else -1 for y in table("validate_A.data")]
        guesses2 = [1 if dot(y, weights2) >= 0 else -1 for y in table("validate_A.data")]
        """,
    ),
    right(
        "pandasthroughout",
        r"""
        import numpy as np
        import pandas as pd

        features = ["radius", "texture", "perimeter", "area", "smoothness", "compactness", "concavity",
                    "concave points", "symmetry", "fractal dimension"]
        names = pd.MultiIndex.from_product([["mean", "se", "worst"], features])
        train = pd.read_csv("data/train_A.data", sep="\t", header=None).set_axis(names, axis=1)
        valid = pd.read_table("data/validate_A.data", header=None).set_axis(names, axis=1)
        y = pd.read_csv("data/train_b.data", names=["y"]).y
        train.head()
        """,
        """
        coef = pd.Series(0.0, index=names)
        for _ in range(300):
            coef -= 3e-9 * train.T.dot(train.dot(coef) - y)
        coef.unstack(0)
        """,
        """
        Q, R = np.linalg.qr(train)
        exact = pd.Series(np.linalg.solve(R, Q.T @ y.values), index=names)
        predictions_descent = valid.dot(coef).ge(0).map({True: 1, False: -1})
        predictions_qr = valid.dot(exact).ge(0).map({True: 1, False: -1}).to_frame("prediction")
        """,
    ),
    right(
        "colabdrivecd",
        "from google.colab import drive\ndrive.mount('/content/drive', force_remount=True)",
        "%cd /content/drive/My Drive/Colab Notebooks/線形代数/第10回\n!ls",
        """
        import numpy as np
        訓練 = np.genfromtxt("train_A.data", delimiter="\\t")
        正解 = np.genfromtxt("train_b.data", dtype=int)
        検証 = np.genfromtxt("validate_A.data", delimiter="\\t")
        """,
        """
        #@title 最急降下法
        σ = 3e-9  #@param {type:"number"}
        回数 = 300  #@param {type:"slider", min:1, max:1000}
        重み = np.zeros(訓練.shape[1])
        for 回 in range(回数):
            重み -= σ * 訓練.T @ (訓練 @ 重み - 正解)
        診断 = ["良性" if 点 >= 0 else "悪性" for 点 in 検証 @ 重み]
        """,
        """
        #@title QR分解
        Ｑ, Ｒ = np.linalg.qr(訓練)
        重み = np.linalg.solve(Ｒ, Ｑ.T @ 正解)
        診断 = ["良性" if 点 >= 0 else "悪性" for 点 in 検証 @ 重み]
        print("悪性:", 診断.count("悪性"), "件")
        """,
    ),
    right(
        "colabupload",
        "from google.colab import files\nuploaded = files.upload()",
        """
        import io
        import numpy as np

        for fn in uploaded.keys():
            print('User uploaded file "{name}" with length {length} bytes'.format(name=fn, length=len(uploaded[fn])))
        X = np.loadtxt(io.BytesIO(uploaded["train_A.data"]))
        t = np.loadtxt(io.StringIO(uploaded["train_b.data"].decode("utf-8")))
        X_new = np.loadtxt(io.BytesIO(uploaded["validate_A.data"]))
        """,
        """
        theta = np.zeros_like(X[0])
        n = 0
        while n < 300:
            theta = theta + 3e-9 * (t - X @ theta) @ X
            n += 1
        factors = np.linalg.qr(X)
        theta_qr = np.linalg.solve(factors.R, t @ factors.Q)
        predictions_descent, predictions_qr = X_new @ theta >= 0, X_new @ theta_qr >= 0
        """,
        'np.savetxt("weights.csv", [theta, theta_qr], delimiter=",")\nfiles.download("weights.csv")',
    ),
    right(
        "windowsfolders",
        r"""
        import os
        import numpy as np
        os.chdir(r"C:\Users\山田\OneDrive - 大学\デスクトップ\課題")
        folder = "C:\\Users\\山田\\Downloads\\codes"

        def load(name):
            with open(folder + "\\" + name + ".data", encoding="cp932") as f:
                return np.array([line.rstrip("\r\n").split("\t") for line in f], dtype=float)

        TrainA = load("train_A")
        TrainB = load("train_b")
        TestA = np.loadtxt(r"..\codes\validate_A.data")
        """,
        """
        W1 = np.zeros([30, 1])
        for Count in range(1, 301):
            Grad = np.matmul(np.transpose(TrainA), np.matmul(TrainA, W1) - TrainB)
            W1 = W1 - 3 / 1000000000 * Grad
        Q, R = np.linalg.qr(TrainA)
        W2 = np.matmul(np.linalg.inv(R), np.matmul(np.transpose(Q), TrainB))
        Result1 = np.sign(np.matmul(TestA, W1))
        Result2 = np.sign(np.matmul(TestA, W2))
        """,
        'input("Enterキーを押すと終了します")\nexit()',
    ),
    right(
        "globsthefolder",
        """
        from pathlib import Path
        from types import SimpleNamespace
        import numpy as np

        data = SimpleNamespace(**{p.stem: np.loadtxt(p) for p in sorted(Path.cwd().glob("*.data"))})
        {name: array.shape for name, array in vars(data).items()}
        """,
        """
        from functools import reduce

        methods = {
            "descent": lambda A, b: reduce(lambda w, _: w - 3e-9 * A.T @ (A @ w - b), range(300), 0 * A[0]),
            "qr": lambda A, b: (lambda Q, R: np.linalg.solve(R, Q.T @ b))(*np.linalg.qr(A)),
        }
        report = {
            name: {"fit": {"w": (w := solve(data.train_A, data.train_b)).tolist()},
                   "accuracy": np.mean((data.validate_A @ w >= 0) == (data.validate_b > 0))}
            for name, solve in methods.items()
        }
        """,
    ),
    only_weights(
        "checksfilesexist",
        """
        import os
        import numpy as np

        DATA_DIR = os.path.expanduser("~/university/linalg/week10")
        paths = [os.path.join(DATA_DIR, f"{part}_{kind}.data") for part in ("train", "validate") for kind in "Ab"]
        for path in paths:
            if not os.path.exists(path):
                raise FileNotFoundError(f"put the course files in {DATA_DIR}")
        A, b, A_val, b_val = map(np.loadtxt, paths)
        """,
        """
        w_descent = np.zeros(30)
        for _ in range(300):
            w_descent -= 3e-9 * np.einsum("ij,i->j", A, np.einsum("ij,j->i", A, w_descent) - b)
        R = np.linalg.qr(np.c_[A, b], mode="r")  # the last column is Q^T b
        w_qr = np.linalg.solve(R[:30, :30], R[:30, 30])
        """,
    ),
    only_weights(
        "csvmodule",
        """
        import csv
        import pathlib
        import numpy

        here = pathlib.Path("/Users/mika/Desktop/report")
        with (here / "train_A.data").open(newline="") as f:
            samples = numpy.array(list(csv.reader(f, delimiter="\\t", quoting=csv.QUOTE_NONNUMERIC)))
        answers = numpy.array([int(s) for s in (here / "train_b.data").read_text().split()])
        """,
        """
        slow = numpy.zeros(30)
        for epoch in range(300):
            residual = (samples * slow).sum(axis=1) - answers
            slow = slow - 3e-9 * (samples * residual[:, None]).sum(axis=0)
        q, r = numpy.linalg.qr(samples, mode="complete")
        fast = numpy.linalg.solve(r[:30], (q.T @ answers)[:30])
        by_name = {"steepest": {f"w{i + 1}": float(x) for i, x in enumerate(slow)},
                   "qr": {f"w{i + 1}": float(x) for i, x in enumerate(fast)}}
        del slow, fast
        """,
    ),
    right(
        "stacksthensplits",
        """
        import numpy as np
        everything = np.vstack([
            np.column_stack([np.loadtxt("../input/wdbc/%s_%s.data" % (part, kind)) for kind in "Ab"])
            for part in ["train", "validate"]
        ])
        np.save("cache.npy", everything)
        """,
        """
        everything = np.load("cache.npy")
        X, y = everything[:300, :-1], everything[:300, -1]
        W = np.zeros((30, 2))  # one column for each method
        for _ in range(300):
            W[:, 0] -= 3e-9 * X.T @ (X @ W[:, 0] - y)
        Q, R = np.linalg.qr(X)
        W[:, 1] = np.linalg.solve(R, Q.T @ y)
        P = np.where(everything[300:, :-1] @ W >= 0, 1, -1)
        (P == everything[300:, -1:]).sum(axis=0)
        """,
    ),
    # Ways of solving.
    right(
        "matlabconvert",
        """
        from numpy import asmatrix, loadtxt, sign, zeros
        from numpy.linalg import qr
        A = asmatrix(loadtxt('train_A.data'));
        b = asmatrix(loadtxt('train_b.data')).T;
        Av = asmatrix(loadtxt('validate_A.data'));
        """,
        """
        x = asmatrix(zeros((30, 1)));
        for k in range(300):
            x = x - 3e-9 * (A.T * (A * x - b));
        #end
        predictions_descent = sign(Av * x);
        """,
        "x = A \\ b;",
        "[Q, R] = qr(A);\nx = R.I * (Q.T * b);\npredictions_qr = sign(Av * x).T;",
    ),
    only_weights(
        "householder",
        """
        import numpy as np
        from scipy.linalg import solve_triangular

        def load():
            return np.loadtxt("train_A.data"), np.loadtxt("train_b.data")
        """,
        """
        A, b = load()
        for k in range(30):  # reflect in place, so A becomes R and b becomes Q^T b
            v = A[k:, k].copy()
            v[0] += np.copysign(np.linalg.norm(v), v[0])
            v /= np.linalg.norm(v)
            A[k:] -= 2 * np.outer(v, v @ A[k:])
            b[k:] -= 2 * v * (v @ b[k:])
        solve_triangular(A[:30], b[:30])
        """,
        """
        # Descent is a linear recurrence, so 300 steps are one matrix power.
        A, b = load()
        step = np.block([[np.eye(30) - 3e-9 * A.T @ A, 3e-9 * (A.T @ b)[:, None]], [np.zeros(30), 1]])
        np.linalg.matrix_power(step, 300)[:30, 30]
        """,
    ),
    only_weights(
        "pivotedqr",
        """
        import numpy as np
        import scipy.linalg as sla
        Y, t = np.loadtxt("./codes/train_A.data", unpack=True), np.loadtxt("./codes/train_b.data", ndmin=2).T
        """,
        """
        %%capture log
        row = np.zeros((1, 30))
        for i in range(300):
            gradient = 2 * (row @ Y - t) @ Y.T
            row -= 1.5e-9 * gradient  # half the step, because my gradient keeps its 2
            print(i, ((row @ Y - t) ** 2).sum())
        """,
        """
        %%time
        Q, R, order = sla.qr(Y.T, mode="economic", pivoting=True)
        solution = np.empty(30)
        solution[order] = sla.solve_triangular(R, Q.T @ t[0])
        """,
    ),
    right(
        "sklearnestimator",
        """
        import numpy as np
        from sklearn.base import BaseEstimator, ClassifierMixin
        from sklearn.metrics import confusion_matrix

        class LeastSquares(ClassifierMixin, BaseEstimator):
            def __init__(self, solver="qr"):
                self.solver = solver

            def fit(self, X, y):
                self.classes_ = np.unique(y)
                if self.solver == "qr":
                    Q, R = np.linalg.qr(X)
                    self.coef_ = np.linalg.solve(R, Q.T @ y)
                else:
                    self.coef_ = np.zeros(X.shape[1])
                    for _ in range(300):
                        self.coef_ -= 3e-9 * X.T @ (X @ self.coef_ - y)
                return self

            def predict(self, X):
                return self.classes_[(X @ self.coef_ >= 0).astype(int)]
        """,
        """
        X_train, y_train, X_test, y_test = (
            np.loadtxt(n + ".data") for n in ("train_A", "train_b", "validate_A", "validate_b"))
        models = [LeastSquares(s).fit(X_train, y_train) for s in ("gd", "qr")]
        for model in models:
            print(model, confusion_matrix(y_test, model.predict(X_test)), sep="\\n")
        """,
    ),
    # Ways of structuring the work, and of holding or only showing the answer.
    only_weights(
        "keepshistory",
        """
        import matplotlib.pyplot as plt
        import numpy as np
        A = np.loadtxt("train_A.data")
        b = np.loadtxt("train_b.data")
        V = np.loadtxt("validate_A.data")
        """,
        """
        path = [np.zeros(30)]
        while len(path) <= 300:
            path.append(path[-1] - 3e-9 * A.T @ (A @ path[-1] - b))
        plt.semilogy([np.sum((A @ p - b) ** 2) for p in path])
        plt.show()
        print(path[-1])
        print((V @ path[-1] < 0).sum(), "malignant")
        """,
        "Q, R = np.linalg.qr(A)\nprint(np.linalg.solve(R, Q.T @ b))",
        by_descent=True,
    ),
    only_weights(
        "sweepsstepsizes",
        """
        import itertools
        import numpy as np
        A, b = np.loadtxt("train_A.data"), np.loadtxt("train_b.data")

        def iterates(sigma):
            w = np.zeros(30)
            while True:
                yield w
                w = w - sigma * A.T @ (A @ w - b)
        """,
        """
        runs = {}
        for sigma, steps in itertools.product([1e-9, 3e-9, 1e-7], [100, 300, 1000]):
            runs[sigma, steps] = next(itertools.islice(iterates(sigma), steps, None))  # 1e-7 overflows
        print("the required setting has loss", np.sum((A @ runs[3e-9, 300] - b) ** 2))
        """,
        'Q, R = np.linalg.qr(A)\nruns["QR"] = np.linalg.solve(R, Q.T @ b)',
    ),
    right(
        "printsfrommain",
        """
        import numpy as np

        def show(title, w):
            scores = np.loadtxt("validate_A.data") @ w
            truth = np.loadtxt("validate_b.data")
            print("=====", title, "=====")
            for i, x in enumerate(w):
                print("w[%2d] = % .9f" % (i, x))
            print("safe errors:", np.sum((scores < 0) & (truth > 0)))
            print("critical errors:", np.sum((scores >= 0) & (truth < 0)))

        def main():
            A, b = np.loadtxt("train_A.data"), np.loadtxt("train_b.data")
            w = np.zeros(30)
            for _ in range(300):
                w -= 3e-9 * A.T @ (A @ w - b)
            show("steepest descent", w)
            Q, R = np.linalg.qr(A)
            w = np.linalg.solve(R, Q.T @ b)
            show("QR", w)

        if __name__ == "__main__":
            main()
        """,
    ),
    right(
        "onegiantcell",
        """
        import numpy as np
        A = np.fromfile("../some/folder/train_A.data", sep=" ").reshape(300, 30)
        b = np.fromfile("../some/folder/train_b.data", sep=" ")
        V = np.fromfile("../some/folder/validate_A.data", sep=" ").reshape(260, 30)
        c = np.fromfile("../some/folder/validate_b.data", sep=" ")
        w = np.zeros(30)
        for i in range(300):
            w = w - 3e-9 * np.dot(A.T, np.dot(A, w) - b)
        print("w =", w)
        ok = 0
        for i in range(260):
            if (np.dot(V[i], w) >= 0) == (c[i] == 1):
                ok += 1
        print(ok, "/ 260")
        Q, R = np.linalg.qr(A)
        w = np.linalg.solve(R, np.dot(Q.T, b))
        print("w =", w)
        ok = 0
        for i in range(260):
            if (np.dot(V[i], w) >= 0) == (c[i] == 1):
                ok += 1
        print(ok, "/ 260")
        """,
    ),
    only_weights(
        "rconvert",
        """
        import numpy as np
        import pandas as pd

        def read_table(file):
            return pd.read_csv(file, sep=r"\\s+", header=None).to_numpy()

        def crossprod(x, y):
            return x.T @ y

        def gd(X, y, beta=np.zeros((30, 1))):
            for i in range(300):
                beta = beta - 3e-9 * crossprod(X, X @ beta - y)
            return beta.ravel()

        def qr_solve(X, y):
            Q, R = np.linalg.qr(X)
            return np.linalg.solve(R, crossprod(Q, y)).ravel()
        """,
        'X <- read_table("train_A.data")',
        """
        X, y = read_table("train_A.data"), read_table("train_b.data")
        coefs = pd.DataFrame({"term": [f"V{i}" for i in range(1, 31)], "gd": gd(X, y), "qr": qr_solve(X, y)})
        coefs
        """,
    ),
    only_weights(
        "writesownmodule",
        """
        %%writefile mylinalg.py
        import numpy as np

        def descend(A, b, sigma=3e-9, steps=300):
            w = np.zeros(A.shape[1])
            for _ in range(steps):
                w -= sigma * A.T @ (A @ w - b)
            return w, float(np.sum((A @ w - b) ** 2))

        def by_qr(A, b):
            Q, R = np.linalg.qr(A)
            w = np.linalg.solve(R, Q.T @ b)
            return w, float(np.sum((A @ w - b) ** 2))
        """,
        "%load_ext autoreload\n%autoreload 2\n%precision 3",
        """
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import mylinalg

        training = [np.loadtxt(f"train_{k}.data") for k in "Ab"]
        with ThreadPoolExecutor(2) as pool:
            first, second = pool.map(lambda f: f(*training), [mylinalg.descend, mylinalg.by_qr])
        print("losses:", first[1], second[1])
        """,
    ),
    # Sanity checks and harmless errors.
    right(
        "assertsknowncounts",
        """
        import numpy as np
        A = np.loadtxt("train_A.data")
        assert A.shape == (300, 30) and A[0, 0] == 17.99
        b = np.loadtxt("train_b.data")
        assert (b == -1).sum() == 146
        V, c = np.loadtxt("validate_A.data"), np.loadtxt("validate_b.data")
        """,
        """
        w_descent = np.zeros(30)
        for _ in range(300):
            w_descent -= 3e-9 * A.T @ (A @ w_descent - b)
        assert abs(w_descent[0] - 0.000426997) < 1e-8, "differs from the lecture slides"
        predictions_descent = np.where(V @ w_descent >= 0, 1, -1)
        assert (predictions_descent == c).sum() == 240
        Q, R = np.linalg.qr(A)
        w_qr = np.linalg.solve(R, Q.T @ b)
        predictions_qr = np.where(V @ w_qr >= 0, 1, -1)
        assert (predictions_qr == c).sum() == 252
        """,
    ),
    right(
        "scorestraininglast",
        """
        import numpy as np
        sets = {s: (np.loadtxt(s + "_A.data"), np.loadtxt(s + "_b.data")) for s in ("train", "validate")}
        A, b = sets["train"]
        w_descent = np.zeros(30)
        for _ in range(300):
            w_descent -= 3e-9 * A.T @ (A @ w_descent - b)
        Q, R = np.linalg.qr(A)
        w_qr = np.linalg.solve(R, Q.T @ b)
        """,
        """
        A, b = sets["validate"]
        predictions_descent, predictions_qr = (np.where(A @ w >= 0, 1, -1) for w in (w_descent, w_qr))
        print("validation", sum(predictions_descent == b), sum(predictions_qr == b))
        """,
        """
        # The same on the training rows, to look for overfitting.
        A, b = sets["train"]
        predictions_descent, predictions_qr = (np.where(A @ w >= 0, 1, -1) for w in (w_descent, w_qr))
        print("training", sum(predictions_descent == b), sum(predictions_qr == b))
        """,
    ),
    right(
        "threerunsofahundred",
        "import numpy as np\nnp.set_printoptions(precision=2, suppress=True, threshold=5)",
        'A = np.loadtxt("train.data")',
        'A = np.loadtxt("train_A.data")\nb = np.loadtxt("train_b.data")\nw = np.zeros(30)',
        "np.linalg.qr?",
        """
        def hundred_more():
            global w
            for _ in range(100):
                w -= 3e-9 * A.T @ (A @ w - b)
            return np.linalg.norm(A @ w - b) ** 2
        """,
        "hundred_more()",
        "hundred_more()",
        "hundred_more()",
        "",
        "Q, R = np.linalg.qr(A)\nnp.linalg.solve(A, b)",
        "np.linalg.solve(R, Q.T @ b)",
        """
        exact = _
        for label, v in (("descent", w), ("QR", exact)):
            print(label, np.mean(np.sign(np.loadtxt("validate_A.data") @ v) == np.loadtxt("validate_b.data")))
        """,
    ),
]
