"""A box, and then the simulated user's strokes, on the GrabCut photos: does a right stroke ever hurt?"""

import argparse

import numpy as np

from regionmetric.files.marks.seeds import Strokes, make_seeds
from regionmetric.models.segment.cut_out import make_scene, run_method
from regionmetric.pipeline.segment.stages.simulate import correcting_stroke
from regionmetric.settings.run import Settings
from tests.benchmarks.strokes import grabcut_cases


def curve(case, scene, box, strokes):
    """The IoU after 0, 1, ... `strokes` corrections."""
    labels, scores = np.zeros_like(case.truth), []
    for _ in range(strokes + 1):
        seeds = make_seeds(Strokes(labels), case.name, box=box)
        mask = run_method("nime-plus", scene, seeds, Settings()).mask
        scores.append(case.iou(mask))
        labels = np.where(correcting_stroke(mask, case.truth), case.truth, labels)
    return scores


def short_box(case):
    """A box that cuts off the top quarter of the object."""
    rows = np.flatnonzero((case.truth == 1).any(axis=1))
    x0, _, x1, y1 = case.seeds.box
    return x0, int(rows[0] + (rows[-1] - rows[0]) // 4), x1, y1


def describe(curves):
    steps = np.diff(curves, axis=1)
    means = " ".join(f"{mean:.3f}" for mean in np.mean(curves, axis=0))
    lowered = ", ".join(f"{(steps < -by).sum()} by over {by}" for by in (0.001, 0.01, 0.05))
    return f"mean IoU {means}; of {steps.size} strokes, lowered: {lowered}; worst {steps.min():+.3f}"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.corrections", description=__doc__)
    parser.add_argument("--strokes", type=int, default=5)
    strokes, whole, short = parser.parse_args().strokes, [], []
    for case in grabcut_cases("rect"):
        scene = make_scene(case.photo, Settings())
        whole.append(curve(case, scene, case.seeds.box, strokes))
        short.append(curve(case, scene, short_box(case), min(strokes, 2)))
    print(f"{len(whole)} photos\nthe data set's box: {describe(whole)}\na box cut short: {describe(short)}")


if __name__ == "__main__":
    main()
