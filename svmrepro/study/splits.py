"""Which rows train and which test. A split depends on the seed and the trial's number alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import model_selection

from svmrepro.data.dataset import Dataset
from svmrepro.errors import InputError
from svmrepro.settings import Protocol

Split = tuple[np.ndarray, np.ndarray]
OUTLIER_SHIFT = 5  # standard deviations


@dataclass
class Splitter:
    data: Dataset
    protocol: Protocol
    seed: int

    def __post_init__(self) -> None:
        data, self.kind = self.data, self.protocol.kind
        # Ignoring any of these would let test rows, their future or their twins into training.
        implied = "fixed" if data.is_test is not None else "time" if data.time is not None else None
        if self.kind == "auto":
            self.kind = implied or ("random" if data.groups is None else "grouped")
        if implied and self.kind != implied:
            key = "test_path" if implied == "fixed" else "time"
            raise InputError(f"dataset.{key} is set, which {self.kind} splits would ignore. Use protocol={implied}.")
        if self.kind == "fixed" and data.is_test is None:
            raise InputError("protocol=fixed needs a test file: add dataset.test_path=FILE.")
        if self.kind == "grouped" and data.groups is None:
            raise InputError("protocol=grouped needs the column that names the groups: add dataset.groups=COLUMN.")
        if self.protocol.outliers and data.task != "regression":
            raise InputError("protocol.outliers shifts a numeric target. Leave it at 0 for classes.")
        self.remark = "" if data.is_test is None else self._check_test_file(data.is_test)
        if self.kind == "kfold" and self.protocol.trials % self.protocol.folds:
            self.remark = " Some folds are left out, since protocol.trials is not a multiple of protocol.folds."
        self.trials = 1 if self.kind == "fixed" else self.protocol.trials
        self.strata = np.unique(data.y, return_inverse=True)[1] if data.task == "classification" else None

    def _check_test_file(self, is_test: np.ndarray) -> str:
        data = self.data
        if data.groups is not None and len(shared := np.intersect1d(data.groups[is_test], data.groups[~is_test])):
            raise InputError(
                f"{len(shared)} groups have rows in both files. Take them out of one, or leave out dataset.groups."
            )
        rows = pd.util.hash_pandas_object(data.X.set_axis(range(data.X.shape[1]), axis=1).assign(y=data.y), index=False)
        seen = rows[is_test].isin(rows[~is_test])
        if seen.all() and rows[~is_test].duplicated().mean() < 0.5:  # with few distinct rows, repeats are natural
            raise InputError(
                "Every row of the test file is also in the training file. Give dataset.test_path other rows."
            )
        return f" {seen.sum():,} test rows also occur in the training file." * bool(seen.any())

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    def split(self, trial: int) -> Split:
        everything, folds = np.arange(len(self.data.y)), self.protocol.folds
        if self.data.is_test is not None:
            train, test = everything[~self.data.is_test], everything[self.data.is_test]
        elif self.kind == "time":
            train, test = self._folds(everything, self.trials, 0)[trial]
        elif self.kind == "kfold":
            train, test = self._folds(everything, folds, trial // folds)[trial % folds]
        else:
            train, test = self._held_out(self._random(0, trial))
        if len(train) < 2 or len(test) < 1:
            raise InputError(
                f"{self.data.name} has {len(everything)} rows, which leaves {len(train)} to train on and {len(test)} "
                "to test. Change protocol.test, or bring more rows."
            )
        return self.at_most(train, self.protocol.train, trial), test

    def _held_out(self, random: np.random.Generator) -> Split:
        rows, groups = len(self.data.y), self.data.groups
        size = self.protocol.test if self.protocol.test >= 1 else max(1, round(self.protocol.test * rows))
        order = random.permutation(rows)
        if groups is not None:
            names, codes, counts = np.unique(groups, return_inverse=True, return_counts=True)
            shuffled = random.permutation(len(names))
            is_test = np.isin(codes, shuffled[: max(1, np.searchsorted(counts[shuffled].cumsum(), size, "right"))])
            return np.flatnonzero(~is_test), np.flatnonzero(is_test)
        if self.strata is not None:  # spread each class evenly through the order
            place = np.empty(rows)
            for members in np.split(
                order[np.argsort(self.strata[order], kind="stable")], np.bincount(self.strata).cumsum()[:-1]
            ):
                place[members] = (np.arange(len(members)) + random.uniform(0.25, 0.75)) / len(members)
            order = np.argsort(place, kind="stable")
        return np.sort(order[int(size) :]), np.sort(order[: int(size)])

    def _folds(self, rows: np.ndarray, count: int, repeat: int) -> list[Split]:
        data, state = self.data, int(self._random(1, repeat).integers(2**32))
        groups = None if data.groups is None else data.groups[rows]
        try:
            if self.kind == "time" or data.time is not None:  # rows of the same moment stay together
                moments, moment = np.unique(rows if data.time is None else data.time[rows], return_inverse=True)
                windows = model_selection.TimeSeriesSplit(max(count, 2)).split(moments)
                found = [
                    (rows[moment < ahead[0]], rows[(moment >= ahead[0]) & (moment <= ahead[-1])])
                    for _, ahead in windows
                ]
                return [(self._apart(train, test), test) for train, test in found[-count:]]
            name = ("Stratified" if self.strata is not None else "") + ("Group" if groups is not None else "") + "KFold"
            folds = getattr(model_selection, name)(count, shuffle=True, random_state=state)
            strata = None if self.strata is None else self.strata[rows]
            return [(rows[train], rows[test]) for train, test in folds.split(rows, strata, groups)]
        except ValueError as error:
            raise InputError(
                f"{data.name} cannot be cut into {count} folds ({error}). Use fewer, or more rows."
            ) from None

    def _apart(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        groups = self.data.groups
        return train if groups is None else train[~np.isin(groups[train], groups[test])]

    def inner_folds(self, train: np.ndarray, count: int, most_rows: int, trial: int) -> list[Split]:
        """Folds for tuning, within `train`, that respect its classes, groups and time order."""
        return self._folds(self.at_most(train, most_rows, trial), count, 10**6 + trial)

    def at_most(self, rows: np.ndarray, count: int, trial: int) -> np.ndarray:
        return rows if len(rows) <= count else np.sort(self._random(2, trial).choice(rows, count, replace=False))

    def training_targets(self, train: np.ndarray, trial: int) -> np.ndarray:
        """A target for every row of the data, with the protocol's outliers among those of `train`."""
        if not self.protocol.outliers:
            return self.data.y
        y, random = self.data.y.copy(), self._random(3, trial)
        chosen = random.permutation(train)[: round(self.protocol.outliers * len(train))]
        y[chosen] += OUTLIER_SHIFT * y[train].std() * random.choice([-1, 1], len(chosen))
        return y

    def describe(self) -> str:
        train, test = self.split(self.trials - 1)
        how = {
            "random": "random",
            "kfold": f"{self.protocol.folds}-fold",
            "fixed": "fixed",
            "grouped": "grouped",
            "time": "time-ordered",
        }
        stratified = "stratified " * (self.strata is not None and self.kind in ("random", "kfold"))
        capped = " (a sample: protocol.train)" * (len(train) == self.protocol.train < len(self.data.y) - len(test))
        return (
            f"{self.data.name}: {self.trials} {stratified}{how[self.kind]} split{'s' * (self.trials > 1)}, "
            f"{'the last ' * (self.kind in ('time', 'grouped', 'kfold'))}with {len(train):,} training rows{capped} "
            f"and {len(test):,} test rows; {self.data.task} of {self.data.target}; scaling: "
            f"{self.protocol.scaling}.{self.remark}"
        )
