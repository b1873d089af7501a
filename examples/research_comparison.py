"""Compare methods at their defaults on a public benchmark.

python examples/research_comparison.py [FOLDER]

COIL20 is read from FOLDER, or else downloaded once.
"""

import sys

from lrda.bench import as_markdown, run_bench
from lrda.datasets import load_benchmark

benchmark = load_benchmark("coil20", *sys.argv[1:])
methods = ["1nn", "coral", "jda", "dice", "lrda-paper", "lrda"]
print(as_markdown(run_bench(benchmark, methods, published=False)))
