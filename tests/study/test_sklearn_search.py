"""The fast path, against scikit-learn's own searches."""

import weakref

import numpy as np
import pytest
from problems import wavy
from scipy import sparse, stats
from sklearn.base import clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from svmrepro import SVC, SVR, NuSVC, NuSVR, ReducedConvexSVR, kernels
from svmrepro.study import sklearn_search
from svmrepro.study.fitting import finished

GRID = {"C": [10, 0.1, 1], "gamma": [1, 0.1]}
PIPELINE = make_pipeline(StandardScaler(), PCA(), NuSVR())
SEARCHES = [
    GridSearchCV(SVR(), GRID),
    GridSearchCV(SVC(), GRID | {"multiclass": ["ovo", "ovr"]}, cv=3),
    GridSearchCV(SVR(), GRID | {"epsilon": [0.1, 9]}, cv=3, scoring="neg_mean_squared_error"),  # some have no vectors
    GridSearchCV(NuSVR(), GRID, cv=3, scoring="neg_root_mean_squared_error"),
    GridSearchCV(SVR(kernel="poly"), GRID, cv=3, scoring="neg_mean_absolute_error"),
    GridSearchCV(SVC(), {"C": [100, 1000, 300]}, cv=3),  # these tie
    GridSearchCV(NuSVC(), {"nu": [0.99, 0.3, 0.1]}, cv=3, scoring="f1_macro"),  # the first is infeasible
    GridSearchCV(SVR(), [{"kernel": ["linear"]}, GRID], cv=3, scoring=["r2", "neg_max_error"], refit="neg_max_error"),
    GridSearchCV(ReducedConvexSVR(kernel=kernels.RBF()), {"kernel__gamma": [0.1, 1], "epsilon": [1e-9, 0.7]}, cv=3),
    GridSearchCV(SVR(), GRID, cv=GroupKFold(3)),
    GridSearchCV(
        PIPELINE,
        {"pca__n_components": [1, 3], "nusvr__C": [1, 9], "standardscaler": [MinMaxScaler(), "passthrough"]},
        cv=3,
    ),
    GridSearchCV(PIPELINE, {"nusvr__C": [1, 9]}, cv=3, scoring=lambda model, X, y: -np.abs(model.predict(X) - y).max()),
    RandomizedSearchCV(SVR(), {"C": stats.loguniform(0.1, 99), "gamma": [0.1, 1]}, n_iter=6, cv=3, random_state=1),
    make_pipeline(StandardScaler(), GridSearchCV(SVR(), GRID, cv=3)),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("search", SEARCHES)
def test_it_picks_what_scikit_learn_picks(search, monkeypatch):
    X, y = wavy(90)
    y, groups = np.digitize(y, [-0.5, 0.5]) if is_classifier(search) else y, np.arange(90) // 9
    theirs = clone(search).fit(X, y, **({"groups": groups} if isinstance(getattr(search, "cv", 0), GroupKFold) else {}))
    for kind in (GridSearchCV, RandomizedSearchCV):
        monkeypatch.delattr(kind, "_run_search")  # so that the slow way cannot pass for the fast one
    ours, choice = finished(sklearn_search.fit(clone(search), X, y, groups))
    assert repr(choice) == repr((theirs if hasattr(theirs, "cv") else theirs[-1]).best_params_)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("kernel", ["precomputed", "rbf"])
def test_precomputed_and_sparse_rows(kernel):
    X, y = wavy(60)
    X, search = (
        X @ X.T if kernel == "precomputed" else sparse.csr_matrix(X),
        GridSearchCV(SVR(kernel=kernel), {"C": [0.001, 1]}),
    )
    assert finished(sklearn_search.fit(clone(search), X, y, None))[1] == search.fit(X, y).best_params_ == {"C": 1}


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error", "neg_mean_absolute_error"])
def test_scores_are_scikit_learns_and_only_hopeless_candidates_are_dropped(scoring):
    (X, y), search = (
        wavy(90),
        GridSearchCV(SVR(), {"C": [0.001, 1, 10], "gamma": [0.1, 0.3, 30]}, cv=3, scoring=scoring),
    )
    ours = finished(sklearn_search._mean_scores(search, sklearn_search.candidates_of(search), X, y, None))
    theirs, dropped = search.fit(X, y).cv_results_, np.isinf(ours)
    np.testing.assert_allclose(ours[~dropped], theirs["mean_test_score"][~dropped], atol=1e-5)
    at_best = (theirs["split0_test_score"] + theirs["split1_test_score"] + (scoring is None)) / 3
    assert dropped.any()
    assert (at_best[dropped] < search.best_score_).all()


@pytest.mark.parametrize("model", [SVC(), SVR()])
def test_a_search_does_not_pile_up_fitted_models(model, monkeypatch):
    (X, y), fitted, fit = wavy(60), weakref.WeakSet(), type(model).fit
    monkeypatch.setattr(type(model), "fit", lambda self, *data, **more: fitted.add(self) or fit(self, *data, **more))
    search = GridSearchCV(model, {"C": np.geomspace(0.1, 10, 9)}, cv=2)
    assert 1 <= max(len(fitted) for _ in sklearn_search.fit(search, X, (y > 0) * 1, None)) <= 2
