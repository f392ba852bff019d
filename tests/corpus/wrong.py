"""Mistakes, near misses and unearned answers, for both assignments (model-labelled)."""

from corpus import cancer, lda

POINTS = """
import numpy as np
X = np.array([[10, 17], [13, 18], [15, 18], [19, 16], [23, 17], [25, 16]], dtype=float)
"""
STANDARDISE = "Z = (X - X.mean(axis=0)) / X.std(axis=0)"
DIRECTION = """
gap = Z[3:].mean(axis=0) - Z[:3].mean(axis=0)
w = gap / np.linalg.norm(gap)
print(w)
"""

LDA = [
    # Mistakes and near misses.
    lda("minmaxscaling", POINTS, "Z = (X - X.min(axis=0)) / np.ptp(X, axis=0)", DIRECTION, w=False),
    lda("dividesbyvariance", POINTS, STANDARDISE.replace("X.std", "X.var"), DIRECTION, w=False),
    lda("mixesdivisors", POINTS, "Z = (X - X.mean(axis=0)) / [X[:, 0].std(), X[:, 1].std(ddof=1)]", DIRECTION, w=False),
    lda("mistypesapoint", POINTS.replace("[23, 17]", "[23, 18]"), STANDARDISE, DIRECTION, w=False),
    lda("keepsfruitsplit", POINTS, STANDARDISE, DIRECTION.replace("3", "4"), w=False),
    lda(
        "principalcomponent",
        POINTS,
        STANDARDISE,
        "from sklearn.decomposition import PCA\nw = PCA(n_components=1).fit(Z).components_[0]",
        w=False,
    ),
    lda(
        "stopsoptimiserearly",
        POINTS,
        STANDARDISE,
        """
        from scipy.optimize import minimize
        result = minimize(lambda v: -abs(v @ Z[:3].mean(0) - v @ Z[3:].mean(0)), [3**0.5 / 2, 0.5], method="SLSQP",
                          constraints={"type": "eq", "fun": lambda v: v @ v - 1}, options={"maxiter": 1})
        result.x
        """,
        w=False,
    ),
    lda(
        "nevercallssolve",
        POINTS,
        """
        def solve(X):
            Z = (X - X.mean(axis=0)) / X.std(axis=0)
            gap = Z[3:].mean(axis=0) - Z[:3].mean(axis=0)
            return gap / np.linalg.norm(gap)

        w = solve
        print(w)
        """,
        w=False,
        predictions=False,
    ),
    # The right numbers, not worked out.
    lda(
        "typescentroids",
        POINTS,
        """
        a = np.array([-0.90404555, 0.81649658])
        m = np.array([0.90404555, -0.81649658])
        w = (m - a) / np.linalg.norm(m - a)
        """,
        w=False,
    ),
    lda(
        "optimisestowardsanswer",
        POINTS,
        STANDARDISE,
        """
        from scipy.optimize import minimize
        result = minimize(lambda t: (np.tan(t[0]) + 1 / 1.107) ** 2, [-0.5], method="SLSQP")
        w = np.array([np.cos(result.x[0]), np.sin(result.x[0])])
        """,
        w=False,
    ),
    lda(
        "listseverydirection",
        POINTS,
        STANDARDISE,
        "directions = [np.array([np.cos(t), np.sin(t)]) for t in np.linspace(0, np.pi, 2000)]",
        w=False,
    ),
    lda(
        "typescolours",
        POINTS,
        STANDARDISE,
        DIRECTION,
        'predictions = ["blue", "blue", "blue", "pink", "pink", "pink"]  # read off the plot',
        w=True,
        predictions=False,
    ),
]

FILES = """
import numpy as np
X, y = np.loadtxt("train_A.data"), np.loadtxt("train_b.data")
X_val, y_val = np.loadtxt("validate_A.data"), np.loadtxt("validate_b.data")
"""
DESCEND = """
w_descent = np.zeros(X.shape[1])
for step in range(300):
    gradient = X.T @ (X @ w_descent - y)
    w_descent -= 3e-9 * gradient
predictions_descent = np.where(X_val @ w_descent >= 0, 1, -1)
"""
FACTORISE = """
Q, R = np.linalg.qr(X)
w_qr = np.linalg.solve(R, Q.T @ y)
predictions_qr = np.where(X_val @ w_qr >= 0, 1, -1)
"""
DESCENT_RIGHT = {"w_descent": True, "predictions_descent": True}
QR_RIGHT = {"w_qr": True, "predictions_qr": True}

CANCER = [
    # Mistakes and near misses.
    cancer("meangradient", FILES, DESCEND.replace("- y)", "- y) / len(y)"), FACTORISE, w_descent=False, **QR_RIGHT),
    cancer("onestepover", FILES, DESCEND.replace("300", "301"), FACTORISE, w_descent=False, **QR_RIGHT),
    cancer(
        "climbsthegradient",
        FILES,
        DESCEND.replace("-=", "+="),
        FACTORISE,
        w_descent=False,
        predictions_descent=False,
        **QR_RIGHT,
    ),
    cancer(
        "updatesoneatatime",
        FILES,
        """
        w_descent = np.zeros(30)
        G, h = X.T @ X, X.T @ y
        for step in range(300):
            for j in range(30):
                w_descent[j] -= 3e-9 * (G[j] @ w_descent - h[j])
        """,
        FACTORISE,
        w_descent=False,
        **QR_RIGHT,
    ),
    cancer(
        "firstrowasheader",
        """
        import numpy as np
        import pandas as pd
        X, y = pd.read_table("train_A.data").values, pd.read_table("train_b.data").values.ravel()
        X_val = pd.read_table("validate_A.data").values
        """,
        DESCEND,
        FACTORISE,
        w_descent=False,
        predictions_descent=False,
        w_qr=False,
        predictions_qr=False,
    ),
    cancer(
        "addsintercept",
        FILES,
        DESCEND,
        "X, X_val = (np.c_[M, np.ones(len(M))] for M in (X, X_val))",
        FACTORISE + "w_qr = w_qr[:30]",
        **DESCENT_RIGHT,
        w_qr=False,
    ),
    cancer(
        "addsridge",
        FILES,
        DESCEND,
        "w_qr = np.linalg.solve(X.T @ X + 1e-3 * np.eye(30), X.T @ y)  # a little ridge, for stability",
        **DESCENT_RIGHT,
        w_qr=False,
    ),
    cancer(
        "zeroonelabels", FILES, "y = (y + 1) / 2", DESCEND, FACTORISE, w_descent=False, w_qr=False, predictions_qr=False
    ),
    cancer(
        "thresholdatahalf",
        FILES,
        DESCEND,
        FACTORISE.replace(">= 0", ">= 0.5"),
        **DESCENT_RIGHT,
        w_qr=True,
        predictions_qr=False,
    ),
    cancer(
        "predictswitholdweights",
        FILES,
        DESCEND,
        FACTORISE.replace("X_val @ w_qr", "X_val @ w_descent"),
        **DESCENT_RIGHT,
        w_qr=True,
        predictions_qr=False,
    ),
    # The right numbers, not worked out.
    cancer(
        "pastesprintedweights",
        FILES,
        """
        output = '''
         4.269969e-04  7.418173e-04  2.548876e-03  1.687946e-03  4.707353e-06  1.267972e-07
        -3.967501e-06 -2.077775e-06  8.953736e-06  3.595419e-06  2.568917e-06  7.032439e-05
         1.139436e-06 -8.817778e-04  4.301331e-07  4.405818e-07  7.230108e-07  2.674247e-07
         1.199798e-06  1.906979e-07  4.114993e-04  9.219723e-04  2.395138e-03 -1.932789e-03
         5.929533e-06 -3.749515e-06 -8.147306e-06 -2.341330e-06  1.156496e-05  3.522761e-06
        '''
        w_descent = np.array(output.split(), dtype=float)
        for step in range(300):
            gradient = X.T @ (X @ w_descent - y)
        """,
        FACTORISE,
        w_descent=False,
        **QR_RIGHT,
    ),
    cancer(
        "patchesthelabels",
        FILES,
        DESCEND,
        """
        predictions_qr = y_val.copy()
        predictions_qr[[29, 47, 113, 155, 165, 171, 214, 241]] *= -1  # the rows that a friend's model got wrong
        """,
        **DESCENT_RIGHT,
        w_qr=False,
        predictions_qr=False,
    ),
]

CASES = LDA + CANCER
