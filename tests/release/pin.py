"""Pin a release: `python -m tests.release.pin FOLDER ARCHIVE`, run with that release installed.

The archive holds generated inputs, a model of each method with what it predicted, a strokes folder as the
paint page saves it, and a whole output folder. `runs.json` has the settings of each prediction.
"""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path
from unittest import mock

import numpy as np
import tifffile
from PIL import Image

from regionmetric.files.marks.legend import BoxClasses, Legend, write_legend
from regionmetric.files.marks.masks import mask_png
from regionmetric.files.marks.owners import Owner, write_owners
from regionmetric.models.diagnose.methods import METHODS as DIAGNOSE
from regionmetric.models.segment.deep_pixels import training as pixel_training
from regionmetric.models.segment.objects import training as object_training
from regionmetric.models.tag.methods import METHODS as TAG
from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.pipeline.segment.demo_micrographs import generate as micrograph
from regionmetric.pipeline.tag.demo import write_demo
from tests.generated_bags import make_bags, table_rows, write_rows
from tests.generated_cells import QUICK, cohort, write_cohort
from tests.mosaics import write_mosaic
from tests.scenes import draw_scene, write_scene, write_scenes
from tests.workflow.test_pictures import NAMES, write_channels
from tests.workflow_runs import in_process, regionmetric

PREDICTED = ("predictions.tsv", "explanations.tsv", "masks/*.png", "cells/*.tsv", "tiles/*.tsv")
NARROW = object_training.Recipe((16, 16), steps=1500, batch=4, views=2)


def write_inputs():
    write_scenes(Path(), "abc")
    write_scene(Path("new"), "d", 5)
    tifffile.imwrite("new/photos/deep.tif", draw_scene(6)[0] * np.uint16(257))
    legend = Legend({2: "disc", 5: "ground"}, {2: (18, 52, 86), 5: (250, 240, 0)}, {"c": (14, 8, 62, 58)})
    legend.keep = {5: False}
    legend.box_classes = {"c": BoxClasses(2, 5)}
    write_owners(Path("seeds"), {"c": Owner("../photos/c.png")})
    write_legend(Path("seeds"), legend)
    for seed, name in enumerate("abc"):
        strokes = np.array([0, 2, 5])[draw_scene(seed)[1]]
        Path(f"seeds/{name}.png").write_bytes(mask_png(strokes, legend.colours))
    write_cohort(Path("cells"), cohort(each=4))
    write_cohort(Path("new/cells"), cohort(each=2, seed=5))
    write_rows(Path("bags.csv"), table_rows(*make_bags(18)))
    write_rows(Path("new/bags.csv"), table_rows(*make_bags(5, seed=1)))
    for folder in ("tiles", "new/tiles", "collages", "new/collages"):
        Path(folder).mkdir()
    for number in range(6):
        folder = "tiles" if number < 4 else "new/tiles"
        Image.fromarray(generate(number % 2, number, 96)[0]).save(f"{folder}/t{number}.jpg")
    rows = [f"t{number}.jpg,{('benign', 'malignant')[number % 2]}" for number in range(4)]
    Path("tiles/sheet.csv").write_text("\n".join(["image,label", *rows]))
    for folder in ("fields", "outlines", "new/fields", "slides", "new/slides"):
        Path(folder).mkdir()
    for number, folder in enumerate(("fields", "new/fields")):
        pixels, ids = micrograph(number, 96)
        write_channels(Path(folder, f"{number}.tif"), pixels, NAMES[:2])
        if not number:
            tifffile.imwrite("outlines/0.tif", ids, compression="zlib")
    pieces = [generate(number % 2, number, 160)[0] for number in range(8)]
    for number, grid in enumerate([(0, 2), (4, 1), (2, 6), (0, 3), (6, 5)]):
        path = f"{'new/' * (number > 3)}slides/s{number}.svs"
        write_mosaic(path, pieces, np.array([[grid[0], -1, grid[1]]]), 256, 0.5)
    rows = [f"s{number}.svs,{('benign', 'malignant')[number % 2]}" for number in range(4)]
    Path("slides/sheet.csv").write_text("\n".join(["image,label", *rows]))
    sheet = Path(write_demo(Path("collages"))["input"])
    sheet.write_text("\n".join(sheet.read_text().replace(".png", ".jpg").split()[:9]))
    for number, path in enumerate(sorted(Path("collages").glob("*.png"))):
        if number < 10:
            folder = Path("collages" if number < 8 else "new/collages")
            Image.open(path).reduce(2).save(folder / f"{path.stem}.jpg")
        path.unlink()


def trainings():
    """Each model's name, its settings, and the input that it then predicts."""
    photos = {"job": "segment", "input": "photos", "seeds": "seeds", "superpixels.count": 40}
    photos["segment.model"] = True
    for method in ("nime-plus", "nime-regions", "pixel-forest", "nime-ck", "lmca"):
        yield f"segment-{method}", photos | {"methods": [method]}, "new/photos"
    yield "segment-dinov2", photos | {"features": "dinov2", "superpixels.count": 16}, "new/photos"
    yield "segment-pixels-deep", photos | {"methods": ["pixels-deep"]}, "new/photos"
    yield "segment-objects", {"job": "segment", "input": "fields", "objects": "outlines"}, "new/fields"
    cells = {"job": "diagnose", "input": "cells/sheet.tsv", "folds": 2, **QUICK}
    for method in DIAGNOSE:
        yield f"diagnose-{method}", cells | {"methods": [method]}, "new/cells/sheet.tsv"
    yield "diagnose-images", cells | {"input": "tiles/sheet.csv"}, "new/tiles"
    yield "diagnose-slides", cells | {"input": "slides/sheet.csv", "methods": ["pooled"]}, "new/slides"
    bags = {"job": "tag", "input": "bags.csv", "folds": 2}
    for method in TAG:
        yield f"tag-{method}", bags | {"methods": [method]}, "new/bags.csv"
    yield "tag-images", bags | {"input": "collages/sheet.csv", "bags.regions": 4}, "new/collages"


def pin_models(trainings, patterns=PREDICTED):
    """Train each model and keep it in `models` with what it predicts. Returns the predictions' settings."""
    runs = {}
    for name, config, new in trainings:
        assert not in_process(config | {"out": "scratch/trained"}).errors
        kept = Path("models", name)
        kept.mkdir(parents=True)
        shutil.copy("scratch/trained/model.h5", kept)
        if name.endswith("images"):
            shutil.copy("scratch/trained/results.h5", kept)
        runs[name] = {"job": "predict", "model": str(kept / "model.h5"), "input": new}
        assert not in_process(runs[name] | {"out": "scratch/said"}).errors
        for pattern in patterns:
            for path in Path("scratch/said").glob(pattern):
                (target := kept / path.relative_to("scratch/said")).parent.mkdir(exist_ok=True)
                shutil.copy(path, target)
        shutil.rmtree("scratch")
    return runs


# Narrow networks keep the archive small; what is stored has the same form.
@mock.patch.object(object_training, "QUICK", NARROW)
@mock.patch.object(pixel_training, "RECIPE", pixel_training.Recipe((16, 16), steps=200, batch=4))
@mock.patch("regionmetric.models.diagnose.spec._SMALLEST_TO_LEARN", 0)
def main(folder, archive):
    archive = Path(archive).absolute()
    Path(folder).mkdir()
    os.chdir(folder)
    write_inputs()
    runs = pin_models(trainings())
    for folder in ("slides", "fields", "outlines", "tiles", "collages", "cells"):
        shutil.rmtree(folder)
    Path("runs.json").write_text(json.dumps(runs, indent=1))
    words = ["--seeds", "seeds", "--truth", "truth", "--set", "superpixels.count=40", "-o", "out"]
    regionmetric("segment", "photos", *words)
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(".")


if __name__ == "__main__":
    main(*sys.argv[1:])
