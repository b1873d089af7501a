"""The paper's tables of shallow methods, measured beside the published figures.

python benchmarks/paper_tables.py --data FOLDER --results FOLDER
"""

import argparse

from lrda.bench import run_bench
from lrda.bench.tables import markdown_table, tabulate

# The paper's columns in its order, under the names of the methods that they really hold.
DIGITS_AND_COIL = "gfk sa:1nn jda dip cdda jgsa dga-da coral dice"
COLUMNS = {
    "surf": "jda dip otgl cdda jgsa sa coral dice dga-da",
    "decaf6": "gfk jda dip otgl dga-da sa coral dice jdot ati",
    "pie": "dip otgl cdda jgsa sa coral dga-da gfk jda dice",
    "mnist-usps": DIGITS_AND_COIL,
    "coil20": DIGITS_AND_COIL,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data")
    parser.add_argument("--results", help="a folder that keeps each result, to resume")
    options = parser.parse_args()
    for name, columns in COLUMNS.items():
        methods = [*columns.split(), "lrda-paper"]
        made = run_bench(name, methods, folder=options.data, results=options.results)
        *accuracies, _seconds = tabulate(made)[name]
        print(f"\n{name}\n\n{markdown_table(accuracies)}", flush=True)


if __name__ == "__main__":
    main()
