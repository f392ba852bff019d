"""Honest notebooks for `chapter8` with no mistake, each in a style of its own (model-labelled)."""

from corpus import Case, lda


def right(student: str, *cells: str) -> Case:
    return lda(student, *cells, w=True, predictions=True)


def only_w(student: str, *cells: str) -> Case:
    """It classifies nothing, and draws no boundary."""
    return lda(student, *cells, w=True, predictions=False)


CASES = [
    # Ways of typing the data in.
    only_w(
        "purepython",
        """
        xs = [10, 13, 15, 19, 23, 25]
        ys = [17, 18, 18, 16, 17, 16]
        """,
        """
        for values in (xs, ys):
            total = 0
            for v in values:
                total = total + v
            average = total / 6
            sd = (sum((v - average) ** 2 for v in values) / 6) ** 0.5
            for i in range(6):
                values[i] = (values[i] - average) / sd
        """,
        """
        dx = (xs[3] + xs[4] + xs[5]) / 3 - (xs[0] + xs[1] + xs[2]) / 3
        dy = (ys[3] + ys[4] + ys[5]) / 3 - (ys[0] + ys[1] + ys[2]) / 3
        length = (dx * dx + dy * dy) ** 0.5
        w1 = dx / length
        w2 = dy / length
        """,
    ),
    only_w(
        "onenameperpoint",
        "import numpy as np",
        """
        b1 = np.array([10, 17])
        b2 = np.array([13, 18])
        b3 = np.array([15, 18])
        """,
        """
        p1 = np.array([19, 16])
        p2 = np.array([23, 17])
        p3 = np.array([25, 16])
        """,
        """
        mu = (b1 + b2 + b3 + p1 + p2 + p3) / 6
        sigma = np.std([b1, b2, b3, p1, p2, p3], axis=0)
        blue = ((b1 + b2 + b3) / 3 - mu) / sigma
        pink = ((p1 + p2 + p3) / 3 - mu) / sigma
        kotae = (pink - blue) / np.linalg.norm(pink - blue)
        kotae
        """,
    ),
    only_w(
        "onearrayperclass",
        """
        from numpy import *
        blue_x, blue_y = [10., 13., 15.], [17., 18., 18.]
        pink_x, pink_y = [19., 23., 25.], [16., 17., 16.]
        """,
        """
        sx, sy = std(blue_x + pink_x), std(blue_y + pink_y)
        # The overall mean cancels when one centroid is taken from the other.
        d = array([(mean(blue_x) - mean(pink_x)) / sx, (mean(blue_y) - mean(pink_y)) / sy])
        d /= sqrt(sum(d**2))
        """,
    ),
    only_w(
        "csvinastring",
        '''
        import io
        import pandas as pd

        TABLE = """x1,x2,colour
        10,17,blue
        13,18,blue
        15,18,blue
        19,16,pink
        23,17,pink
        25,16,pink
        """
        df = pd.read_csv(io.StringIO(TABLE))
        df.describe()
        ''',
        """
        z = df[["x1", "x2"]].apply(lambda col: (col - col.mean()) / col.std(ddof=0))
        centres = z.groupby(df.colour).mean()
        centres.diff().iloc[-1].pipe(lambda s: s / (s**2).sum() ** 0.5)
        """,
    ),
    right(
        "writesowncsv",
        """
        %%writefile exercise.csv
        10,17,0
        13,18,0
        15,18,0
        19,16,1
        23,17,1
        25,16,1
        """,
        """
        import numpy as np
        from scipy.stats import zscore

        table = np.loadtxt("exercise.csv", delimiter=",")
        Z, y = zscore(table[:, :2]), table[:, 2]
        w = Z[y == 1].mean(0) - Z[y == 0].mean(0)
        w = w / np.linalg.norm(w)
        predictions = (Z @ w > 0).astype(int)
        print("accuracy", np.mean(predictions == y))
        """,
    ),
    only_w(
        "splitspastedtext",
        """
        from math import hypot
        from statistics import fmean, pstdev

        first = list(map(float, "10 13 15 19 23 25".split()))
        second = list(map(float, "17 18 18 16 17 16".split()))
        """,
        """
        def scaled(v):
            return [(x - fmean(v)) / pstdev(v) for x in v]

        gap = [fmean(z[3:]) - fmean(z[:3]) for z in map(scaled, (first, second))]
        answer = dict(zip(("w1", "w2"), (g / hypot(*gap) for g in gap)))
        answer
        """,
    ),
    only_w(
        "matlabconvert",
        "clear all; close all; clc",
        """
        import numpy as np
        X = np.matrix('10 17; 13 18; 15 18; 19 16; 23 17; 25 16');
        N = X.shape[0];
        X = (X - np.ones((N, 1)) * X.mean(0)) * np.diag(1 / X.std(0).A1);
        a = X[0:3, :].mean(0).T;
        m = X[3:6, :].mean(0).T;
        W = (m - a) / np.linalg.norm(m - a, 2);
        """,
        "disp(W)",
        "W.T",
    ),
    only_w(
        "rconvert",
        "library(MASS)",
        """
        import numpy as np
        import pandas as pd

        def c(*values):
            return np.array(values)

        def scale(v):
            return (v - v.mean()) / v.std(ddof=1)

        dat = pd.DataFrame({
            "x.1": scale(c(10, 13, 15, 19, 23, 25)),
            "x.2": scale(c(17, 18, 18, 16, 17, 16)),
            "grp": pd.Categorical(np.repeat(c("blue", "pink"), 3)),
        })
        """,
        """
        agg = dat.pivot_table(index="grp", values=["x.1", "x.2"], observed=True)
        delta = agg.loc["pink"] - agg.loc["blue"]
        fit = {"call": "grp ~ x.1 + x.2", "means": agg, "scaling": (delta / np.linalg.norm(delta)).to_frame("LD1")}
        """,
    ),
    only_w(
        "dataclassrecords",
        """
        from __future__ import annotations
        import math
        from dataclasses import dataclass
        from typing import NamedTuple

        class Vec(NamedTuple):
            x: float
            y: float

        @dataclass(frozen=True, slots=True)
        class Sample:
            x1: float
            x2: float
            colour: str

        @dataclass(frozen=True, slots=True)
        class Model:
            normal: Vec
        """,
        """
        samples = [
            Sample(x1=10, x2=17, colour="blue"),
            Sample(x1=13, x2=18, colour="blue"),
            Sample(x1=15, x2=18, colour="blue"),
            Sample(x1=19, x2=16, colour="pink"),
            Sample(x1=23, x2=17, colour="pink"),
            Sample(x1=25, x2=16, colour="pink"),
        ]
        """,
        """
        import statistics as st

        def train(samples: list[Sample]) -> Model:
            def gap(field: str) -> float:
                def centre(colour: str) -> float:
                    return st.mean(getattr(s, field) for s in samples if s.colour == colour)
                return (centre("pink") - centre("blue")) / st.pstdev(getattr(s, field) for s in samples)
            u, v = gap("x1"), gap("x2")
            return Model(Vec(u / math.hypot(u, v), v / math.hypot(u, v)))

        model = train(samples)
        """,
    ),
    right(
        "appendsrowbyrow",
        """
        import numpy as np
        rows = []
        rows.append({"x1": 10, "x2": 17, "label": "blue"})
        rows.append({"x1": 13, "x2": 18, "label": "blue"})
        rows.append({"x1": 15, "x2": 18, "label": "blue"})
        rows.append({"x1": 19, "x2": 16, "label": "pink"})
        rows.append({"x1": 23, "x2": 17, "label": "pink"})
        rows.append({"x1": 25, "x2": 16, "label": "pink"})
        """,
        """
        Z = np.array([[r["x1"], r["x2"]] for r in rows])
        Z = (Z - Z.mean(0)) / Z.std(0)
        sign = np.array([1 if r["label"] == "pink" else -1 for r in rows])
        w = sign @ Z
        w /= np.sqrt(w.dot(w))
        predictions = []
        for z in Z:
            if z.dot(w) > 0:
                predictions.append("Pink")
            else:
                predictions.append("Blue")
        """,
    ),
    only_w(
        "complexplane",
        """
        import numpy as np
        z = np.array([10 + 17j, 13 + 18j, 15 + 18j, 19 + 16j, 23 + 17j, 25 + 16j])
        z -= z.mean()
        z = z.real / z.real.std() + 1j * z.imag / z.imag.std()
        u = z[3:].mean() - z[:3].mean()
        u /= abs(u)
        u.real, u.imag
        """,
    ),
    only_w(
        "flatthenreshape",
        """
        %%time
        import numpy as np
        from scipy import optimize as opt
        D = np.float32([10, 17, 13, 18, 15, 18, 19, 16, 23, 17, 25, 16]).reshape(-1, 2).astype(float)
        D = (D - D.mean(0)) / D.std(0)
        ca, cm = D.reshape(2, 3, 2).mean(1)
        best = opt.minimize(lambda w: -abs(w @ ca - w @ cm), [3**0.5 / 2, 0.5], method="SLSQP",
                            constraints=opt.NonlinearConstraint(np.linalg.norm, 1, 1))
        """,
    ),
    only_w(
        "pinkrowsfirst",
        """
        import numpy as np
        groups = {
            "pink": [(19, 16), (23, 17), (25, 16)],
            "blue": [(10, 17), (13, 18), (15, 18)],
        }
        everything = np.vstack(list(groups.values()))
        centre = {k: ((np.array(v) - everything.mean(0)) / everything.std(0)).mean(0) for k, v in groups.items()}
        """,
        """
        ŵ = (Δ := centre["blue"] - centre["pink"]) / np.linalg.norm(Δ)
        print(f"ŵ = {ŵ}")
        """,
    ),
    # Ways of solving.
    only_w(
        "sympyexact",
        """
        import sympy as sp

        def standardise(values):
            v = sp.Matrix(values)
            v -= sp.ones(6, 1) * sum(v) / 6
            return v / sp.sqrt(v.dot(v) / 6)

        Z = standardise([10, 13, 15, 19, 23, 25]).row_join(standardise([17, 18, 18, 16, 17, 16]))
        """,
        """
        gap = Z.T * sp.Matrix([-1, -1, -1, 1, 1, 1]) / 3
        w = gap / gap.norm()  # Cauchy–Schwarz; left in surds
        w
        """,
    ),
    right(
        "nearestcentroid",
        """
        import numpy as np
        from sklearn.neighbors import NearestCentroid
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler, normalize

        X = np.c_[(10, 13, 15, 19, 23, 25), (17, 18, 18, 16, 17, 16)]
        y = 3 * ["blue"] + 3 * ["pink"]
        pipe = make_pipeline(StandardScaler(), NearestCentroid()).fit(X, y)
        """,
        "normalize(np.diff(pipe[-1].centroids_, axis=0))",
        "predictions = pipe.predict(X)\npipe.score(X, y)",
    ),
    only_w(
        "sweepstheangle",
        """
        import numpy as np
        data = np.array([[10, 13, 15, 19, 23, 25],
                         [17, 18, 18, 16, 17, 16]])
        data = (data - data.mean(axis=1, keepdims=True)) / data.std(axis=1, keepdims=True)
        """,
        """
        theta = np.linspace(0, np.pi, 3601)
        candidates = np.stack([np.cos(theta), np.sin(theta)], axis=1)
        g = np.abs(candidates @ data[:, :3].mean(1) - candidates @ data[:, 3:].mean(1))
        k = g.argmax()
        print("best w:", candidates[k], "g:", g[k])
        """,
    ),
    only_w(
        "eigenvector",
        """
        import numpy as np
        from numpy.linalg import eigh

        X = np.array(list(zip([10, 13, 15, 19, 23, 25], [17, 18, 18, 16, 17, 16])))
        X = (X - X.mean(0)) / X.std(0)
        d = np.subtract(*[half.mean(0) for half in np.split(X, 2)])
        # g(w)^2 is a Rayleigh quotient, so the top eigenvector maximises it.
        values, vectors = eigh(np.outer(d, d))
        display(vectors[:, -1])
        print("done")
        """,
    ),
    only_w(
        "lagrangemultiplier",
        """
        import numpy as np
        from scipy.optimize import fsolve

        u = np.r_[10, 13, 15, 19, 23, 25]
        v = np.r_[17, 18, 18, 16, 17, 16]
        u, v = (u - u.mean()) / u.std(), (v - v.mean()) / v.std()
        p, q = u[3:].mean() - u[:3].mean(), v[3:].mean() - v[:3].mean()
        """,
        """
        def stationary(unknowns):
            s, t, lam = unknowns
            return p - 2 * lam * s, q - 2 * lam * t, s * s + t * t - 1

        alpha, beta, lam = fsolve(stationary, (p, q, 1))
        print("w = (%.4f, %.4f), lambda = %.4f" % (alpha, beta, lam))
        """,
    ),
    # Ways of structuring the work, and of holding or only showing the answer.
    only_w(
        "loopsoverdatasets",
        """
        import numpy as np
        from scipy.optimize import minimize

        problems = [
            ("exercise", [10, 13, 15, 19, 23, 25], [17, 18, 18, 16, 17, 16], 3),
            ("fruit", [9.5, 11.2, 10.3, 11.5, 13.4, 12.9, 14.2], [278, 298, 382, 443, 1221, 1305, 1512], 4),
        ]
        for title, x1, x2, n in problems:
            X = np.transpose([x1, x2])
            X = (X - X.mean(0)) / X.std(0)
            a, m = X[:n].mean(0), X[n:].mean(0)
            result = minimize(lambda w: -abs(w @ a - w @ m), (0.866, 0.5), method="SLSQP",
                              constraints={"type": "eq", "fun": lambda w: w @ w - 1})
            print(title, result.x)
        """,
    ),
    only_w(
        "printsfrommain",
        """
        import sys
        import numpy as np

        def main():
            x = np.array([[10, 17], [13, 18], [15, 18], [19, 16], [23, 17], [25, 16]])
            z = (x - x.mean(axis=0)) / x.std(axis=0)
            d = z[3:].mean(axis=0) - z[:3].mean(axis=0)
            w = d / np.linalg.norm(d)
            print(f"w1 = {w[0]:.5f}")
            print(f"w2 = {w[1]:.5f}")
            return 0

        if __name__ == "__main__":
            sys.exit(main())
        """,
    ),
    right(
        "privateattribute",
        """
        import numpy as np

        class Discriminant:
            def __init__(self, *features):
                self.__z = np.array([(f - np.mean(f)) / np.std(f) for f in features]).T

            def fit(self, colours):
                pink = np.array(colours) == "pink"
                gap = self.__z[pink].mean(0) - self.__z[~pink].mean(0)
                self.__w = gap / np.linalg.norm(gap)
                return self

            @property
            def w(self):
                return self.__w

            def predict(self):
                return ["pink" if s >= 0 else "blue" for s in self.__z @ self.w]
        """,
        """
        clf = Discriminant([10, 13, 15, 19, 23, 25], [17, 18, 18, 16, 17, 16])
        clf.fit("blue blue blue pink pink pink".split()).predict()
        """,
    ),
    only_w(
        "onelongtable",
        """
        import numpy as np
        import pandas as pd

        df = pd.DataFrame({
            "task": ["example"] * 7 + ["exercise"] * 6,
            "x1": [9.5, 11.2, 10.3, 11.5, 13.4, 12.9, 14.2, 10, 13, 15, 19, 23, 25],
            "x2": [278, 298, 382, 443, 1221, 1305, 1512, 17, 18, 18, 16, 17, 16],
            "second": [False] * 4 + [True] * 3 + [False] * 3 + [True] * 3,
        })
        cols = ["x1", "x2"]
        df[cols] = df.groupby("task")[cols].transform(lambda s: (s - s.mean()) / s.std(ddof=0))
        """,
        """
        gaps = df[df.second].groupby("task")[cols].mean() - df[~df.second].groupby("task")[cols].mean()
        gaps.div(np.hypot(gaps.x1, gaps.x2), axis=0)
        """,
    ),
    # Habits, sanity checks and harmless errors.
    right(
        "japanesecolab",
        "%pip install matplotlib-fontja",
        """
        import matplotlib.pyplot as plt
        import matplotlib_fontja
        import numpy as np
        from google.colab import files
        from scipy.optimize import minimize
        """,
        "横 = np.array([10，13，15，19，23，25])\u3000# 全角のまま",
        """
        # 演習問題
        横 = np.array([10, 13, 15,   # 青
                       19, 23, 25])  # ピンク
        縦 = np.array([17, 18, 18,
                       16, 17, 16])
        標準化 = lambda x: (x - np.mean(x)) / np.std(x)
        横, 縦 = 標準化(横), 標準化(縦)
        青 = np.array([横[:3].mean(), 縦[:3].mean()])
        桃 = np.array([横[3:].mean(), 縦[3:].mean()])
        """,
        """
        制約 = ({"type": "eq", "fun": lambda ｗ: ｗ[0] ** 2 + ｗ[1] ** 2 - 1},)
        結果 = minimize(lambda ｗ: -abs(ｗ @ 青 - ｗ @ 桃), [np.sqrt(3) / 2, 1 / 2], method="SLSQP", constraints=制約)
        plt.scatter(横, 縦, c=["blue"] * 3 + ["pink"] * 3)
        plt.axline((0, 0), slope=-結果["x"][0] / 結果["x"][1], label="境界線")
        plt.savefig("結果.png")
        files.download("結果.png")
        """,
    ),
    right(
        "assertsknownmeans",
        """
        import numpy as np
        x1 = np.array([10, 13, 15, 19, 23, 25])
        x2 = np.array([17, 18, 18, 16, 17, 16])
        assert x1.sum() == 105 and x2.mean() == 17, "I mistyped the table"
        Z = np.column_stack([(x - x.mean()) / x.std() for x in (x1, x2)])
        np.testing.assert_allclose(Z.std(axis=0), 1)
        a, m = Z[:3].mean(0), Z[3:].mean(0)
        np.testing.assert_allclose(m, [0.904, -0.816], atol=1e-3)  # from my calculator
        w = (m - a) / np.linalg.norm(m - a)
        predictions = np.where(Z @ w >= 0, "pink", "blue")
        assert list(predictions) == ["blue"] * 3 + ["pink"] * 3
        """,
    ),
    only_w(
        "checksagainstpaper",
        """
        import numpy as np
        w = np.array([0.7421, -0.6703])  # what I got on paper; the program should agree
        """,
        """
        raw = np.array([[1, 10, 17], [2, 13, 18], [3, 15, 18], [4, 19, 16], [5, 23, 17], [6, 25, 16]])  # no., x1, x2
        pts = (raw[:, 1:] - raw[:, 1:].mean(0)) / raw[:, 1:].std(0)
        gap = pts[3:].mean(0) - pts[:3].mean(0)
        computed = np.array([np.sqrt(3) / 2, 0.5])
        for _ in range(200):  # projected gradient ascent
            computed = computed + 0.2 * np.sign(computed @ gap) * gap
            computed /= np.linalg.norm(computed)
        print("agrees with paper:", np.allclose(computed, w, atol=1e-3))
        """,
    ),
    only_w(
        "startsoverthencompares",
        """
        import numpy as np
        X = np.array([[10, 17], [13, 18], [15, 18], [19, 16], [23, 17], [25, 16]])
        w = X[3:].mean(0) - X[:3].mean(0)
        w = w / np.linalg.norm(w)
        X @ w  # all on one side: I forgot to standardise
        """,
        "%reset -f",
        """
        import numpy as np
        X = np.array([[10, 13, 15, 19, 23, 25], [17, 18, 18, 16, 17, 16]], float).T
        X -= X.mean(0)
        X /= X.std(0)
        w = X[3:].mean(0) - X[:3].mean(0)
        w = w / np.linalg.norm(w)
        print("my answer:", w)
        """,
        """
        # Extra: Fisher's direction is not the same.
        fisher = np.linalg.solve(np.cov(X[:3].T) + np.cov(X[3:].T), w)
        fisher /= np.linalg.norm(fisher)
        print(np.degrees(np.arccos(fisher @ w)), "degrees apart")
        del w, fisher
        """,
    ),
]
