"""Tables to work on: bundled, generated, or read from a file."""

from copykit.datasets.bundled import DATASETS, load_dataset
from copykit.datasets.gaussian import make_gaussian_classes
from copykit.datasets.tables import column_list, read_table, reading_options, split_target, typed_options

__all__ = [
    "DATASETS",
    "column_list",
    "load_dataset",
    "make_gaussian_classes",
    "read_table",
    "reading_options",
    "split_target",
    "typed_options",
]
