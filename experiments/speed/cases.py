"""The data and the models that the solver benchmark times."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_classification, make_friedman1
from sklearn.preprocessing import scale

import svmrepro

# (model, kernel, C). The last ones of each list are left out above LARGE rows, where the peers take many minutes.
REGRESSION = [
    ("SVR", "rbf", 1), ("NuSVR", "rbf", 10), ("ReducedConvexSVR", "rbf", 1), ("SVR", "poly", 1), ("SVR", "linear", 1),
    ("SVR", "rbf", 100), ("NuSVR", "rbf", 1000), ("ReducedConvexSVR", "rbf", 100), ("NuSVR", "poly", 30),
    ("NuSVR", "linear", 1000),
]  # fmt: skip
CLASSIFICATION = [
    ("SVC", "rbf", 1), ("NuSVC", "rbf", None), ("SVC", "rbf", 30), ("SVC", "poly", 1), ("SVC", "linear", 1),
    ("SVC", "rbf", 1000), ("SVC", "linear", 100),
]  # fmt: skip
LARGE, MODELS_WHEN_LARGE = 6000, 5


@dataclass
class Data:
    name: str
    X: np.ndarray
    y: np.ndarray

    def __post_init__(self) -> None:
        self.two_classes = len(np.unique(self.y)) == 2
        self.X = np.ascontiguousarray(scale(self.X))
        self.y = np.unique(self.y, return_inverse=True)[1] if self.two_classes else scale(self.y)

    def models(self) -> list[tuple[str, str, Any]]:
        return (CLASSIFICATION if self.two_classes else REGRESSION)[
            : MODELS_WHEN_LARGE if len(self.y) > LARGE else None
        ]


def generated(seed: int) -> Iterator[Data]:
    yield Data("friedman", *make_friedman1(2000, 5, noise=1, random_state=seed))
    random = np.random.default_rng(seed)
    X = random.normal(size=(600, 4))
    yield Data("waves", X, np.sin(2 * X[:, 0]) * X[:, 1] + X[:, 2] ** 2 / 2 + 0.3 * random.normal(size=600))
    factors = random.normal(size=(3000, 10))
    X = factors @ random.normal(size=(10, 300)) + random.normal(size=(3000, 300))
    yield Data("wide", X, np.tanh(factors[:, 0] * factors[:, 1]) + factors[:, 2] + 0.3 * random.normal(size=3000))
    yield Data("clusters", *make_classification(4000, 100, n_informative=15, flip_y=0.05, random_state=seed))


def from_csv(path: Path) -> Data:
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return Data(path.stem, table[:, :-1], table[:, -1])


def settings(data: Data, model: str, kernel: str, C: Any) -> tuple[dict[str, Any], str, dict[str, Any]]:
    """Our parameters, and the peers' estimator and parameters for the same problem."""
    shared = {"kernel": kernel, "gamma": 1 / data.X.shape[1], "coef0": 1.0, "degree": 3}
    if model == "ReducedConvexSVR":  # an untimed fit finds the ε whose equivalent C is this one
        found = svmrepro.ReducedConvexSVR(nu=0.15, auto_C=C, **shared).fit(data.X, data.y)
        return shared | {"nu": 0.15, "epsilon": found.epsilon_}, "NuSVR", shared | found.equivalent_nu_svr_
    own = {"SVR": {"C": C, "epsilon": 0.1}, "NuSVR": {"C": C, "nu": 0.5}, "SVC": {"C": C}, "NuSVC": {"nu": 0.4}}[model]
    return shared | own, model, shared | own
