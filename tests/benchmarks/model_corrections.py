"""A simulated user corrects one model for a whole collection.

python -m tests.benchmarks.model_corrections [--pictures N] [--first N] [SET ...]: the IoU after each stroke.
"""

import argparse

import numpy as np

from regionmetric.models.segment.pixels import examples
from regionmetric.models.segment.pixels.model import PixelWeights
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.pipeline.segment.stages.simulate import correcting_stroke
from tests.benchmarks.pixel_sets import MANY, Collection, collection

STROKES = 10
HARM = 0.01


def corrected(data, options, seed=0):
    """The IoU at first and after each stroke. The user goes through the scored pictures in turn.

    The masks are the model's own, so the pixels under a stroke are not right for free.
    """
    given = [examples.collect(picture, labels, options) for picture, labels in data.painted]
    strokes = [np.zeros_like(truth) for _, truth in data.scored]
    added = {}
    for step in range(STROKES + 1):
        model = PixelWeights.fit([*given, *added.values()], options, seed)
        masks = [next(model.predict_planes(picture, [0])).mask for picture, _ in data.scored]
        yield data.iou(masks)
        place = step % len(masks)
        picture, truth = data.scored[place]
        shown = np.where(strokes[place] > 0, strokes[place], masks[place])
        strokes[place] = np.where(correcting_stroke(shown, truth), truth, strokes[place])
        added[place] = examples.collect(picture, strokes[place][None], options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=MANY)
    parser.add_argument("--pictures", type=int, default=5, help="how many are corrected and scored")
    parser.add_argument("--first", type=int, default=0, help="the place of the first of them")
    asked = parser.parse_args()
    changes = []
    for name in asked.sets:
        data = collection(name)
        data = Collection(data.painted, data.scored[asked.first :][: asked.pictures])
        scores = list(corrected(data, PixelOptions()))
        changes.extend(np.diff(scores))
        print(name, *(f"{score:.3f}" for score in scores), flush=True)
    harmful = sum(change < -HARM for change in changes)
    print(f"{harmful} of {len(changes)} strokes lower IoU by over {HARM}; the worst: {min(changes):+.3f}")


if __name__ == "__main__":
    main()
