"""Pin the models of measure: `python -m tests.release.pin_measure FOLDER ARCHIVE`; see `pin`."""

import json
import os
import sys
import tarfile
from pathlib import Path
from unittest import mock

import numpy as np
import tifffile
from scipy import ndimage

from regionmetric.models.measure.methods import METHODS
from regionmetric.models.segment.objects import training
from regionmetric.pipeline.segment.demo_micrographs import generate
from tests.release import pin
from tests.workflow_runs import in_process


def write_inputs():
    for folder in ("fields", "outlines", "clicks", "new/fields"):
        Path(folder).mkdir(parents=True)
    for seed, prefix in enumerate(("", "new/")):
        pixels, ids = generate(seed, 128)
        pin.write_channels(Path(f"{prefix}fields/a.tif"), pixels, pin.NAMES[:2])
    pixels, ids = generate(0, 128)
    tifffile.imwrite("outlines/a.tif", ids)
    keys = np.unique(ids[ids > 0])
    markers = ndimage.mean(pixels[..., 1], ids, keys)
    labels = np.where(markers > markers.mean(), "bright", "dim")
    centres = ndimage.center_of_mass(ids > 0, ids, keys)
    rows = [f"{x:.0f},{y:.0f},{label}" for (y, x), label in zip(centres, labels, strict=True)]
    Path("clicks/a.csv").write_text("\n".join(["x,y,label", *rows]))


def trainings():
    fields = {"job": "measure", "input": "fields", "objects": "nuclei/model.h5", "measure.ring": 3}
    yield (
        "measure-thresholds",
        fields | {"measure.classify": "area", "measure.thresholds": [250]},
        "new/fields",
    )
    for method in METHODS:
        yield f"measure-{method}", fields | {"clicks": "clicks", "methods": [method]}, "new/fields"


@mock.patch.object(training, "QUICK", pin.NARROW)
def main(folder, archive):
    archive = Path(archive).absolute()
    Path(folder).mkdir()
    os.chdir(folder)
    write_inputs()
    assert not in_process(
        {"job": "segment", "input": "fields", "objects": "outlines", "out": "nuclei"}
    ).errors
    runs = pin.pin_models(trainings(), ("objects.tsv",))
    Path("runs.json").write_text(json.dumps(runs, indent=1))
    with tarfile.open(archive, "w:xz") as packed:
        for name in ("runs.json", "models", "new/fields"):
            packed.add(f"./{name}")


if __name__ == "__main__":
    main(*sys.argv[1:])
