"""Seven classifiers, scored a population of labellings at a time."""

from copykit.portfolio.checking import Comparison, compare_classifiers, convergence_cautions, cross_validate
from copykit.portfolio.costs import Player, cost, fit_cost, for_screening, is_compiled
from copykit.portfolio.folds import Folds, twin_groups
from copykit.portfolio.pairwise_svm import PairwiseSVM
from copykit.portfolio.scoring import Scorer, score_labelings
from copykit.portfolio.table import (
    MAX_COLUMNS,
    MAX_ROWS,
    code_labellings,
    coded_columns,
    column_names,
    preparation,
    standardise,
    zscores,
)

__all__ = [
    "MAX_COLUMNS",
    "MAX_ROWS",
    "Comparison",
    "Folds",
    "PairwiseSVM",
    "Player",
    "Scorer",
    "code_labellings",
    "coded_columns",
    "column_names",
    "compare_classifiers",
    "convergence_cautions",
    "cost",
    "cross_validate",
    "fit_cost",
    "for_screening",
    "is_compiled",
    "preparation",
    "score_labelings",
    "standardise",
    "twin_groups",
    "zscores",
]
