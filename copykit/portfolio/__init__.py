"""Seven classifiers, scored a population of labellings at a time."""

from copykit.portfolio.checking import Comparison, compare_classifiers, convergence_cautions, cross_validate
from copykit.portfolio.folds import Folds, twin_groups
from copykit.portfolio.pairwise_svm import PairwiseSVM
from copykit.portfolio.scoring import Scorer, cost, score_labelings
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
    "Scorer",
    "code_labellings",
    "coded_columns",
    "column_names",
    "compare_classifiers",
    "convergence_cautions",
    "cost",
    "cross_validate",
    "preparation",
    "score_labelings",
    "standardise",
    "twin_groups",
    "zscores",
]
