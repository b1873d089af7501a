"""Run several methods on one problem, and rank them without target labels."""

from lrda.compare.comparison import DEFAULT_METHODS, Comparison, Ranked, compare_methods

__all__ = ["DEFAULT_METHODS", "Comparison", "Ranked", "compare_methods"]
