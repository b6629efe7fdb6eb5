"""Names for the forms in which users give tables."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

Rows: TypeAlias = pd.DataFrame | np.ndarray | Sequence[Sequence[Any]]
Labels: TypeAlias = pd.Series | np.ndarray | Sequence[Any]
ColumnName: TypeAlias = str | int
