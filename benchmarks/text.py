"""The accuracy and speed of text features: docs/text.md.

The first run encodes 11,000 texts, which takes a quarter of an hour on one core.
"""

import time

import numpy as np
from fit_weights import leaving_out, require_left_out
from sklearn.linear_model import LogisticRegression
from suites.families import shifts
from tasks import run_parts
from timing import print_table

from lrda import LRDA
from lrda.text import DEFAULT_ENCODER, encode_texts
from lrda.text.sources import fetch, locate

ORIGINS = {"sentences_site": "sentences", "amazon_product": "reviews"}
CASES = [
    (DEFAULT_ENCODER, "sentences_site"),
    (DEFAULT_ENCODER, "amazon_product"),
    ("sentence-transformers/all-MiniLM-L6-v2", "sentences_site"),
    ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "sentences_site"),
]
COSTS = (1, 10, 100)
TIMED_TEXTS = {"sentences_site": 500, "amazon_product": 96}


def adapted(family, encoder, source, y, target, truth):
    with leaving_out(ORIGINS[family]):
        model = LRDA(encoder=encoder).fit(source, y, X_target=target)
    return 100 * np.mean(model.transduction_ == truth)


def regressions(encoder, source, y, target, truth):
    X, X_target = (encode_texts(side["text"], encoder=encoder).X for side in (source, target))
    models = (LogisticRegression(alpha=1 / cost, max_iter=500).fit(X, y) for cost in COSTS)
    return [100 * model.score(X_target, truth) for model in models]


def accuracy(folder, seeds):
    for kind in "table", "directions":
        require_left_out(kind, folder)

    def row(encoder, family):
        scores = [
            [*regressions(encoder, *task), adapted(family, encoder, *task)]
            for _, _, *task in shifts(family, folder)
        ]
        return encoder, family, *np.mean(scores, axis=0).round(1)

    header = ["encoder", "family", *(f"regression, C = {cost}" for cost in COSTS), "LRDA"]
    print_table(header, (row(*case) for case in CASES))


def speed(folder, seeds):
    """Texts a second of processor time, without loading and without the cache."""
    from sentence_transformers import SentenceTransformer

    def timed(function, *arguments, **settings):
        start = time.process_time()
        return function(*arguments, **settings), time.process_time() - start

    def row(encoder, family):
        texts = next(shifts(family, folder)).source["text"][: TIMED_TEXTS[family]].tolist()
        found = encode_texts(texts[:1], encoder=encoder, device="cpu", cache=False).encoder
        library = SentenceTransformer(str(fetch(locate(encoder))[1]), device="cpu")
        library.encode(texts[:1])
        plain, theirs = timed(library.encode, texts, prompt=found["preprocessing"]["prompt"])
        own, ours = timed(encode_texts, texts, encoder=encoder, device="cpu", cache=False)
        cosines = np.sum(own.X * plain, axis=1) / np.linalg.norm([own.X, plain], axis=2).prod(0)
        rates = (f"{len(texts) / seconds:.1f}" for seconds in (theirs, ours))
        return encoder, family, *rates, f"{theirs / ours:.2f}", f"{cosines.min():.4f}"

    header = ["encoder", "family", "sentence-transformers", "lrda", "ratio", "least cosine"]
    print_table(header, (row(DEFAULT_ENCODER, family) for family in ORIGINS))


if __name__ == "__main__":
    run_parts(__doc__, accuracy, speed)
