"""The configuration's schema. It imports nothing heavy, so that a mistake is reported at once."""

from dataclasses import dataclass, field
from typing import Any

from svmrepro.checks import require, require_count, require_positive


@dataclass
class Protocol:
    kind: str = "auto"
    trials: int = 10
    test: float = 0.2  # a share of the rows, or from 1 up their number
    train: int = 50_000  # the most rows to train on
    folds: int = 10
    scaling: str = "standard"
    outliers: float = 0.0

    def __post_init__(self) -> None:
        kinds = ("auto", "random", "kfold", "fixed", "grouped", "time")
        require(self.kind in kinds, "protocol.kind", self.kind, ", ".join(kinds))
        require(1 <= self.trials <= 10**6, "protocol.trials", self.trials, "1 to 1,000,000")
        require_positive("protocol.test", self.test)
        require(
            self.test < 1 or self.test == int(self.test),
            "protocol.test",
            self.test,
            "a share below 1, or a number of rows",
        )
        require_count("protocol.train", self.train, least=2)
        require_count("protocol.folds", self.folds, least=2)
        require(
            self.scaling in ("standard", "range", "none"), "protocol.scaling", self.scaling, "standard, range or none"
        )
        require(0 <= self.outliers < 1, "protocol.outliers", self.outliers, "a share from 0 to below 1")


@dataclass
class Tuning:
    enabled: bool = False
    folds: int = 3
    budget: int = 48
    rows: int = 4000
    tol: float = 1e-3

    def __post_init__(self) -> None:
        require_count("tuning.folds", self.folds, least=2)
        require_count("tuning.budget", self.budget)
        require_count("tuning.rows", self.rows, least=2 * self.folds)
        require_positive("tuning.tol", self.tol)


@dataclass
class Tracking:
    enabled: bool = True
    uri: str | None = None
    experiment: str = "svmrepro"


@dataclass
class Published:
    file: str | None = None
    requires: dict[str, Any] = field(default_factory=dict)


@dataclass
class Settings:
    """conf/config.yaml holds the defaults."""

    name: str
    title: str
    study: str
    figures: list[str]
    assumptions: list[str]
    dataset: dict[str, Any]
    kernel: dict[str, Any]
    method: dict[str, Any]
    solver: dict[str, Any]
    protocol: Protocol
    parts: dict[str, Any]
    published: Published
    seed: int
    tol: float
    max_iter: int
    tuning: Tuning
    save_model: bool
    results_dir: str
    recompute: bool
    n_jobs: int
    fit_timeout: float
    scheduler: str | None
    tracking: Tracking

    def __post_init__(self) -> None:
        require(self.study in ("fits", "theorems", "scenes"), "study", self.study, "fits, theorems or scenes")
        require(0 <= self.seed < 2**32, "seed", self.seed, "a whole number from 0 to 2³² − 1")
        require(self.n_jobs == -1 or 1 <= self.n_jobs <= 1024, "n_jobs", self.n_jobs, "1 to 1,024, or -1 for all cores")
        require_positive("tol", self.tol)
        require(0 < self.fit_timeout <= 1e6, "fit_timeout", self.fit_timeout, "seconds, above 0 and at most 1,000,000")


# These say where and how fast a run happens. They never change its numbers.
CIRCUMSTANCES = ("results_dir", "recompute", "n_jobs", "fit_timeout", "scheduler", "tracking", "save_model")
