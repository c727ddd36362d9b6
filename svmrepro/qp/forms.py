"""Choosing the form of the Gram matrix."""

import numpy as np

from svmrepro.compute.tilers import KernelFunction
from svmrepro.kernels import Kernel, Linear, Rows
from svmrepro.qp.expansion import tiler_for
from svmrepro.qp.features import FeatureGram
from svmrepro.qp.gram import MOST_FEATURES, Gram
from svmrepro.qp.tiled_gram import TiledGram, gram_from


def is_low_rank(kernel: KernelFunction, rows: int, columns: int) -> bool:
    """Whether Φ(X) is cheaper to hold and to use than K."""
    width = kernel.feature_count(columns) if isinstance(kernel, Kernel) else np.inf
    return isinstance(kernel, Linear) or (width <= min(MOST_FEATURES, rows / 2) and width * rows <= 4e7)


def gram_of(kernel: KernelFunction, X: Rows, cache_bytes: float = 4e8, only_parts: bool = False) -> Gram:
    """The form of K that suits this kernel and these rows. If `only_parts` will be used, it is not formed whole."""
    m, d = X.shape
    if isinstance(kernel, Kernel) and is_low_rank(kernel, m, d):
        return FeatureGram.centred(X) if isinstance(kernel, Linear) else FeatureGram(kernel.features(X))
    tiler, definite = tiler_for(kernel, X), isinstance(kernel, Kernel) and kernel.always_definite
    return (TiledGram if only_parts else gram_from)(tiler, tiler.prepare(X), definite, cache_bytes)
