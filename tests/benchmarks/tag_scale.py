"""CPU time and peak memory of tagging generated bags of the public sets' sizes, each in its own process.

python -m tests.benchmarks.tag_scale [SIZE ...]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

# Training bags, test bags, instances, features, K1 and K2.
SIZES = {
    "corel-tenth": (450, 50, 4700, 36, 5, 8),
    "corel": (4500, 500, 47_000, 36, 5, 8),
    "iapr": (18_000, 2000, 100_000, 27, 10, 4),
    "msrc": (532, 59, 9456, 151, 5, 8),
    "msrc-x10": (5320, 590, 94_560, 151, 5, 8),
    "corel-x10": (45_000, 5000, 470_000, 36, 5, 8),
}
LABELS = 20


def generated(bags, instances, width):
    """One to three labels a bag; each instance lies near the centre of one of them, with much overlap."""
    random = np.random.default_rng(0)
    orders, counts = random.random((bags, LABELS)).argsort(axis=1), random.integers(1, 4, bags)
    owners = np.arange(instances) * bags // instances
    centres = 0.25 * random.normal(size=(LABELS, width))
    points = centres[orders[owners, random.integers(counts[owners])]] + random.normal(size=(instances, width))
    return np.split(points, np.flatnonzero(np.diff(owners)) + 1), orders.argsort(axis=1) < counts[:, None]


def scores(method, bags, y, queries, k1, k2):
    from regionmetric import RB2C
    from regionmetric.learn.bags import Bags, Training
    from regionmetric.models.tag.ranker import Ranker
    from regionmetric.settings.run import Settings

    if method == "cm-rb2c":
        return RB2C(k1, k2, "correlated").fit(bags, y).decision_function(queries)
    training = Training(Bags.pack(bags), y, np.arange(len(y)))
    ranker = Ranker.fit(method, training, "none", Settings(bags={"k1": k1, "k2": k2}))
    return ranker.rank(Bags.pack(queries), explain=True, located=True).scores


def measure(size, method):
    from regionmetric.learn.ranking import average_precision
    from tests.benchmarks.timing import threads

    train, test, instances, width, k1, k2 = SIZES[size]
    bags, y = generated(train + test, instances, width)
    scores(method, bags[:50], y[:50], bags[:2], k1, k2)
    start = time.process_time()
    with threads(1):
        found = scores(method, bags[:train], y[:train], bags[train:], k1, k2)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return (
        f"| {size} | {method} | {seconds:.0f} s | {peak:.2f} GB | {average_precision(y[train:], found):.3f} |"
    )


if __name__ == "__main__":
    print("| Size | Method | CPU time | Peak memory | Average precision |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for size in sys.argv[1:] or SIZES:
            for method in "cm-rb2c", "rb2c-plus":
                print(pool.submit(measure, size, method).result(), flush=True)
