"""The paper's Table 11: seconds a fit on three Office-31 tasks, here on ResNet-50 features.

python benchmarks/paper_times.py --data FOLDER
"""

import argparse

from timing import print_table

from lrda.bench import run_bench
from lrda.bench.trials import task_name

METHODS = ["jda", "dip", "sa", "gfk", "dice", "cdda", "coral", "lrda-paper"]
PUBLISHED = {
    ("amazon", "dslr"): [71.23, 65.08, 74.71, 77.55, 126.28, 116.58, 64.2, 114.79],
    ("dslr", "webcam"): [45.52, 54.4, 59.64, 72.29, 71.33, 96.37, 48.37, 92.77],
    ("webcam", "amazon"): [147.12, 220.33, 135.51, 234.72, 240.91, 319.08, 238.18, 225.88],
}


def rows(folder):
    for task, published in PUBLISHED.items():
        made = run_bench("office31-resnet50", METHODS, folder=folder, tasks=[task])
        pairs = zip(made, published, strict=True)
        yield task_name(task), *(f"{ours.seconds:.1f} ({theirs:.0f})" for ours, theirs in pairs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data")
    print_table(["task", *METHODS], rows(parser.parse_args().data))
