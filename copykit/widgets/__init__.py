"""Control panels for JupyterLab. Each is usable alone in one cell."""

from copykit.widgets.copy_panel import CopyPanel
from copykit.widgets.evolve_panel import EvolvePanel
from copykit.widgets.explorer import ProblemExplorer
from copykit.widgets.map_panel import MapPanel

__all__ = ["CopyPanel", "EvolvePanel", "MapPanel", "ProblemExplorer"]
