"""Seven classifiers, scored a population of labellings at a time."""

from copykit.portfolio.checking import Comparison, compare_classifiers, cross_validate
from copykit.portfolio.classifiers import PORTFOLIO, make_classifier, name_of
from copykit.portfolio.folds import Folds
from copykit.portfolio.pairwise_svm import PairwiseSVM
from copykit.portfolio.scoring import Scorer, cost, score_labelings
from copykit.portfolio.table import MAX_COLUMNS, MAX_ROWS, code_labellings, column_names, standardise, zscores

__all__ = [
    "MAX_COLUMNS",
    "MAX_ROWS",
    "PORTFOLIO",
    "Comparison",
    "Folds",
    "PairwiseSVM",
    "Scorer",
    "code_labellings",
    "column_names",
    "compare_classifiers",
    "cost",
    "cross_validate",
    "make_classifier",
    "name_of",
    "score_labelings",
    "standardise",
    "zscores",
]
