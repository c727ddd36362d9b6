"""The kinds of work that the solver benchmark times, and the cases of each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import samples
from samples import Data
from scipy import sparse
from sklearn.datasets import load_digits, make_friedman1
from sklearn.metrics.pairwise import laplacian_kernel

MOST_KERNEL_ROWS = 16_000  # above, the peers take minutes on a kernel that is not linear
SMALL = 5000  # rows up to which the cases include a large C


@dataclass
class Case:
    data: Data
    model: str
    parameters: dict[str, Any]


def case(data: Data, model: str | None = None, **parameters: Any) -> Case:
    """By default SVC or ε-SVR, with an RBF kernel whose γ suits standardised columns, or rows of unit length."""
    if parameters.setdefault("kernel", "rbf") in ("rbf", "poly"):
        parameters["gamma"] = 1.0 if sparse.issparse(data.X) else 1 / data.X.shape[1]
    return Case(data, model or ("SVC" if data.classes else "SVR"), parameters)


@dataclass
class Sources:
    """The real data, and the seed of the rest."""

    seed: int
    tables: list[Data] = field(default_factory=list)  # numeric targets, or two classes
    many_classes: list[Data] = field(default_factory=list)
    texts: list[Data] = field(default_factory=list)

    @property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


def linear_text(sources: Sources) -> Iterator[Case]:
    for data in [*sources.texts, *samples.text(sources.random, 11_111), *samples.text(sources.random, 55_555)]:
        yield case(data, kernel="linear", C=1)
        if data.classes and len(data.y) < 20_000:
            yield case(data, kernel="linear", C=10)


def linear_classes(sources: Sources) -> Iterator[Case]:
    generated = [samples.blobs(sources.random, *size) for size in ((6000, 40, 11), (5000, 784, 10), (5000, 300, 40))]
    for data in [*generated, *sources.many_classes, samples.table("digits", *load_digits(return_X_y=True), True)]:
        for scheme in ("ovo", "ovr"):  # C · ‖x‖² is about 10
            yield case(data, kernel="linear", C=round(10 / data.X.shape[1], 3), multiclass=scheme)
        if data.X.shape[1] < 100:
            yield case(data, kernel="linear", C=1, multiclass="ovr")


def linear_wide(sources: Sources) -> Iterator[Case]:
    for data in (samples.blobs(sources.random, 11_111, 600, 2), samples.factors(sources.random, 11_111, 600)):
        for C in (0.01, 1):
            yield case(data, kernel="linear", C=C)


def linear_narrow(sources: Sources) -> Iterator[Case]:
    for data in [samples.waves(sources.random, 10_000), *sources.tables]:
        yield case(data, kernel="linear", C=1)


def rbf_classes(sources: Sources) -> Iterator[Case]:
    sizes = (888, 10, 6), (17_777, 16, 26), (5555, 30, 100)
    digits = samples.table("digits", *load_digits(return_X_y=True), True)
    for data in [*(samples.blobs(sources.random, *size) for size in sizes), digits, *sources.many_classes]:
        yield case(data.head(17_777), C=10, multiclass="ovo")
        if data.classes <= 10:
            yield case(data.head(SMALL), C=10, multiclass="ovr")


def rbf_text(sources: Sources) -> Iterator[Case]:
    for data in [*sources.texts, *samples.text(sources.random, 4444)]:
        yield case(data.head(4444), C=1)


def _regressions(sources: Sources) -> list[Data]:
    friedman = samples.table("friedman", *make_friedman1(2222, 5, noise=1, random_state=sources.seed))
    generated = [friedman, samples.waves(sources.random, 666), samples.factors(sources.random, 3333, 300)]
    return [*generated, *(data.head(MOST_KERNEL_ROWS) for data in sources.tables if not data.classes)]


def _two_classes(sources: Sources) -> list[Data]:
    real = (data.head(MOST_KERNEL_ROWS) for data in sources.tables if data.classes)
    return [samples.blobs(sources.random, 4444, 100, 2), *real]


def rbf_regression(sources: Sources) -> Iterator[Case]:
    for data in _regressions(sources):
        yield case(data, C=1)
        if len(data.y) < 10_000:
            yield case(data, "NuSVR", C=10)
        if len(data.y) <= SMALL:
            yield case(data, C=100)
            yield case(data, "ReducedConvexSVR", nu=0.15)


def rbf_two_classes(sources: Sources) -> Iterator[Case]:
    for data in _two_classes(sources):
        yield case(data, C=1)
        if len(data.y) <= SMALL:
            yield case(data, C=100)


def polynomial(sources: Sources) -> Iterator[Case]:
    for data in [*_regressions(sources), *_two_classes(sources)]:
        if 1000 <= len(data.y) <= SMALL:
            yield case(data, kernel="poly", coef0=1.0, C=1)


def _mixture(sources: Sources) -> list[Data]:
    """A few sets of each sort, for the kinds that differ only in the model or in the form of the input."""
    real = [data for data in sources.tables if 1500 <= len(data.y) <= SMALL]
    return [samples.factors(sources.random, 2222, 30), samples.blobs(sources.random, 4444, 100, 2), *real]


def one_class(sources: Sources) -> Iterator[Case]:
    for data in _mixture(sources):
        for nu in (0.1, 0.5):
            yield case(data, "OneClassSVM", nu=nu)


def float32(sources: Sources) -> Iterator[Case]:
    for data in _mixture(sources):
        yield case(replace(data, X=data.X.astype(np.float32)), C=1)


def precomputed(sources: Sources) -> Iterator[Case]:
    for data in _mixture(sources):
        yield case(data, kernel="precomputed", C=1)


def callable_kernel(sources: Sources) -> Iterator[Case]:
    for data in _mixture(sources):
        yield case(data, kernel=partial(laplacian_kernel, gamma=1 / data.X.shape[1]), C=1)


def tiny(sources: Sources) -> Iterator[Case]:
    generated = [samples.waves(sources.random, 22), samples.blobs(sources.random, 66, 4, 3)]
    for data in [*generated, *(data.head(55) for data in sources.tables if len(data.y) < 400)]:
        for kernel in ("rbf", "linear"):
            yield case(data, kernel=kernel, C=1)


KINDS: dict[str, tuple[str, Callable[[Sources], Iterator[Case]]]] = {
    "linear-text": ("Linear: tf-idf text", linear_text),
    "linear-classes": ("Linear: many classes, dense", linear_classes),
    "linear-wide": ("Linear: 10,000 × 600, dense", linear_wide),
    "linear-narrow": ("Linear: few features", linear_narrow),
    "rbf-classes": ("RBF: many classes", rbf_classes),
    "rbf-text": ("RBF: tf-idf text", rbf_text),
    "rbf-regression": ("RBF: dense regression", rbf_regression),
    "rbf-two-classes": ("RBF: two classes, dense", rbf_two_classes),
    "polynomial": ("Cubic kernel", polynomial),
    "one-class": ("One class", one_class),
    "float32": ("float32 input", float32),
    "precomputed": ("Precomputed kernel", precomputed),
    "callable": ("Callable kernel", callable_kernel),
    "tiny": ("Tiny: 20 to 60 rows", tiny),
}
