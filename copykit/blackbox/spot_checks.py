"""Whether a journal's answers are those of the model that is behind the box now."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from copykit._core.errors import CopykitWarning, JournalError
from copykit.blackbox.journal import Journal
from copykit.space import FeatureSpace, embed

_POOL, _MOST_CHECKS, _MOST_REPEATS = 1_500, 32, 3


def checks_due(journal: Journal) -> int:
    return 0 if journal.verified else min(max(len(journal) // 8, 8), _MOST_CHECKS, len(journal))


def verify(
    journal: Journal, rows: pd.DataFrame, keys: np.ndarray, ask: Callable[[pd.DataFrame], np.ndarray]
) -> None:
    """Ask again for a few answers that a retrained model would be first to change: those nearest the boundary.

    They come from the journal's own rows, or else from those of `rows` that it knows.
    """
    if journal.verified:
        return
    tables, stored = journal.latest_rows(tuple(rows.columns), _POOL)
    if not tables:
        found, known, _ = journal.look_up(rows, keys)
        tables, stored = [rows[found].head(_POOL)], known[:_POOL].tolist()
    if not stored:
        return
    pool, labels = pd.concat(tables, ignore_index=True), np.array(stored, dtype=object)
    chosen = _closest_calls(pool, labels)[: checks_due(journal)]
    pool, labels = pool.iloc[chosen], labels[chosen]
    answers = ask(pool)
    if changed := np.sum(answers != labels):
        # A random model will also differ from itself, and about as often.
        for repeats in range(1, _MOST_REPEATS + 1):
            if self_changes := np.sum(ask(pool) != answers) / repeats:
                break
        said = f"On a spot check, the model answered {changed} of {len(pool)} rows unlike the journal {journal.path}."
        if not self_changes or changed > self_changes + 3 * np.sqrt(changed + self_changes):
            raise JournalError(
                f"{said} It is another model, or was retrained. Name another journal, or delete it."
            )
        warnings.warn(
            f"{said} It differs from itself too, so the journal is used.", CopykitWarning, stacklevel=2
        )
    journal.verified = True


def _closest_calls(rows: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """Positions in turn from the latest rows and from those that have most of their neighbours in other classes."""
    from sklearn.metrics.pairwise import euclidean_distances

    space, codes = FeatureSpace.from_data(rows), pd.factorize(labels)[0]
    nearest = np.argsort(euclidean_distances(embed(space, space.encode(rows))), axis=1)[:, 1:9]
    strangers = (codes[nearest] != codes[:, None]).sum(axis=1)
    latest = np.random.default_rng(0).permutation(min(len(rows), 100))
    return pd.unique(np.column_stack([np.argsort(-strangers, kind="stable")[: len(latest)], latest]).ravel())
