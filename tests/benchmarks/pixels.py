"""The pixel model against the forest, and what its parts add.

python -m tests.benchmarks.pixels [ablation|dinov2|deep] [SET ...]: IoU of the unpainted pictures.
"""

import sys
import time
from dataclasses import replace

import numpy as np

from regionmetric import DeepPixelModel
from regionmetric.models.segment.embedding import embed_planes, unpack
from regionmetric.models.segment.pixels import examples, forest
from regionmetric.models.segment.pixels.model import PixelWeights
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.settings.run import Settings
from tests.benchmarks.pixel_sets import MANY, OTHERS, collection

SEEDS = (0, 1, 2)


def without_metric(model):
    """The channels as they are, with the same total variance."""
    count = model.metric.shape[1]
    return replace(model, metric=np.eye(count, dtype=np.float32) * np.float32(3 / np.sqrt(count)))


def with_options(**options):
    return lambda model: replace(model, options=replace(model.options, **options))


ABLATIONS = {
    "no learned metric": without_metric,
    "no neighbours": with_options(neighbour_vote=0, twin_vote=0),
    "no edge vote": with_options(edge_vote=0),
}


def with_dinov2(data):
    """For each picture, by its `id`, the function that gives its patches."""
    settings, pictures = Settings(features="dinov2"), [picture for picture, _ in data.painted + data.scored]
    return {id(one): [unpack(embed_planes(one, settings)[0].levels[-1])].__getitem__ for one in pictures}


def score(data, model, deep=None):
    if deep:
        return data.iou([next(model.predict_planes(one, [0], deep[id(one)])).mask for one, _ in data.scored])
    return data.iou([next(model.predict_planes(one, [0])).mask for one, _ in data.scored])


def fitted(data, options, seeds=SEEDS, deep=None):
    parts = [examples.collect(one, labels, options, deep and deep[id(one)]) for one, labels in data.painted]
    return [PixelWeights.fit(parts, options, seed) for seed in seeds]


def measure_network(name, data):
    """`pixels-deep` with one seed. It sees the scored pictures in training, but not their truth."""
    pictures = [picture for picture, _ in data.painted + data.scored]
    strokes = [labels[0] for _, labels in data.painted] + [None] * len(data.scored)
    start = time.process_time()
    model = DeepPixelModel(settings={"deep.device": "cpu"}).fit(pictures, strokes)
    trained = time.process_time()
    masks = [model.predict(picture).mask for picture, _ in data.scored]
    pace = (time.process_time() - trained) / sum(mask.size for mask in masks) * 1e6
    print(
        f"{name}; pixels-deep: {data.iou(masks):.3f}; trained in {trained - start:.0f} CPU s; "
        f"{pace:.2f} CPU s a megapixel",
        flush=True,
    )


def main(words):
    for name in [word for word in words if word not in ("ablation", "dinov2", "deep")] or (*MANY, *OTHERS):
        data = collection(name)
        if "deep" in words:
            measure_network(name, data)
            continue
        models = fitted(data, PixelOptions())
        row = {"nime-plus": [score(data, model) for model in models]}
        if "ablation" in words:
            row |= {part: [score(data, less(one)) for one in models] for part, less in ABLATIONS.items()}
        elif "dinov2" in words:
            deep = with_dinov2(data)
            row["dinov2"] = [score(data, model, deep) for model in fitted(data, PixelOptions(), deep=deep)]
        else:
            options, start = forest.ForestOptions(), time.process_time()
            rival = forest.ForestWeights.fit([forest.collect(*p, options) for p in data.painted], options)
            row["forest"] = [score(data, rival)]
            print(f"{name}: the forest took {time.process_time() - start:.1f} CPU s")
        print(name, *(f"{key}: {np.mean(values):.3f}" for key, values in row.items()), sep="; ", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
