"""The batch solver against the stochastic one, and our SVM against `LinearSVC`, on scikit-learn's digits."""

import subprocess
import sys
import time
import timeit

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import ShuffleSplit
from sklearn.svm import LinearSVC

from regionmetric import LMCA
from regionmetric.learn.svm import LinearSVM


def main():
    features, labels = load_digits(return_X_y=True)
    print("| Solver | Accuracy | Final objective | CPU s a fit |\n|---|---|---|---|")
    for solver in ("batch", "stochastic"):
        model = LMCA(solver=solver, push=0.1, n_landmarks=300).fit(features[:50], labels[:50])  # compiles
        runs = []
        for train, test in ShuffleSplit(5, train_size=1200, random_state=0).split(features):
            start = time.process_time()
            model.fit(features[train], labels[train])
            seconds = time.process_time() - start
            runs.append((model.score(features[test], labels[test]), model.objective_[-1], seconds))
        print("| `{}` | {:.3f} | {:.3f} | {:.2f} |".format(solver, *np.mean(runs, axis=0)))
    svm(model.transform(features), labels % 2)


def svm(points, codes):
    """In a learned space, on two classes, as a segmentation has them."""
    points = (points - points.mean(axis=0)) / np.sqrt(points.var(axis=0).sum())
    for name, fit in (("ours", LinearSVM.fit), ("LinearSVC", LinearSVC(dual=False).fit)):
        seconds = timeit.timeit(lambda: fit(points, codes), timer=time.process_time, number=100) / 100  # noqa: B023
        print(f"{name}: {1000 * seconds:.2f} ms a fit")
    script = "import time, numba, scipy.ndimage; t = time.process_time(); import sklearn.svm; "
    script += "print(f'importing it: {time.process_time() - t:.2f} s a job')"
    subprocess.run([sys.executable, "-c", script], check=True)


if __name__ == "__main__":
    main()
