"""Which rows are tested together."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from copykit._core.errors import InputError
from copykit._core.seeds import draw_seed
from copykit.blackbox import row_keys

N_FOLDS = 10
_LEAST_TRAINED = 5


def twin_groups(X: np.ndarray) -> np.ndarray | None:
    """A number for each row, which identical rows share. None if no two are identical."""
    groups, distinct = pd.factorize(row_keys(pd.DataFrame(X)))
    return groups if len(distinct) < len(X) else None


class Folds(NamedTuple):
    """Fold `f` tests the rows `order[starts[f]:starts[f + 1]]`, and trains on all others.

    `seed` settles ties, which scikit-learn settles by chance or by the order of the rows.
    """

    order: np.ndarray
    starts: np.ndarray
    seed: int = 0
    #: Every row counts alike, as it does in the share of the largest class. Otherwise every fold does.
    pooled: bool = False

    @classmethod
    def shuffled(cls, n: int, rng: np.random.Generator, twins: np.ndarray | None = None) -> Self:
        """Rows of one group of `twins` share a fold, or a classifier would be tested on rows that it was shown."""
        if twins is None:
            return cls(rng.permutation(n), np.arange(N_FOLDS + 1) * n // N_FOLDS, draw_seed(rng))
        if (n_distinct := twins.max() + 1) < N_FOLDS:
            raise InputError(
                f"The table has only {n_distinct} distinct rows. Identical rows share a fold, so {N_FOLDS} folds need "
                f"at least {N_FOLDS}. Add columns."
            )
        fold_of_group = rng.permutation(n_distinct) % N_FOLDS
        fold_of_row, order = fold_of_group[twins], rng.permutation(n)
        sizes = np.bincount(fold_of_row)
        order = order[np.argsort(fold_of_row[order], kind="stable")]
        return cls(order, np.r_[0, sizes.cumsum()], draw_seed(rng), pooled=True)

    @classmethod
    def from_labels(cls, fold_of_row: ArrayLike, n: int) -> Self:
        if np.shape(fold_of_row) != (n,) or pd.isna(fold_of_row).any():
            raise InputError(
                f"folds must name the fold of each of the {n:,} rows, such as np.arange({n}) % 10."
            )
        codes = np.unique(fold_of_row, return_inverse=True)[1]
        if n - np.bincount(codes).max() < _LEAST_TRAINED:
            raise InputError("Every fold must leave at least 5 rows to train on.")
        return cls(np.argsort(codes, kind="stable"), np.r_[0, np.bincount(codes).cumsum()])

    def splits(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The training and test rows of each fold."""
        for start, stop in zip(self.starts, self.starts[1:], strict=False):
            yield np.sort(np.r_[self.order[:start], self.order[stop:]]), self.order[start:stop]

    def weights(self) -> np.ndarray:
        """Each row's part in the accuracy."""
        if self.pooled:
            return np.full(len(self.order), 1 / len(self.order))
        sizes, weights = np.diff(self.starts), np.zeros(len(self.order))
        weights[self.order[: self.starts[-1]]] = np.repeat(1 / (sizes * len(sizes)), sizes)
        return weights
