"""Label a folder of photos from a catalogue that has one folder for each class.

python examples/photos.py CATALOGUE PHOTOS

Needs the `vision` extra. Writes predictions.csv, m.lrda and report.html.
"""

import sys

from lrda.workflow import adapt

catalogue, photos = sys.argv[1:]
result = adapt(catalogue, photos, "predictions.csv", model="m.lrda", report="report.html")

low, high = result.model.estimated_accuracy_range_
print(f"Probably {low:.0%} to {high:.0%} of the labels are right. Worth checking by eye:")
ids = result.predictions["id"][result.inputs.rows.readable]
for row in result.model.suggest(5):
    print(f"  {ids[row]}: {result.model.transduction_[row]}")
