"""The numerics of `LRDA`. Start at `table/fit.py` or `directions/fit.py`."""
