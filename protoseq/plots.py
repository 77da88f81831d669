"""Pictures that need a model. Records draw themselves with their own ``plot``."""

from protoseq.inspection.plots import plot_history, plot_nearest, plot_scan

__all__ = ["plot_history", "plot_nearest", "plot_scan"]
