"""The tasks that the scripts measure on, beside the benchmarks of `tasks.py`."""
