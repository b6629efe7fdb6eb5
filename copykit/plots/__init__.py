"""Finished results in, figures out. Each function returns its figure, and draws on `ax` if given one."""

from copykit.plots.copies import plot_boundaries, plot_fidelity, plot_queries
from copykit.plots.trees import plot_tree

__all__ = ["plot_boundaries", "plot_fidelity", "plot_queries", "plot_tree"]
