"""Pin what `pin` leaves out: `python -m tests.release.pin_more FOLDER ARCHIVE`, run with the release.

The archive holds models of micrographs, stacks, sequences and networks with what they predicted, and strokes
as the paint page saves them for a stack and as a coloured layer. `runs.json` is as in `pin`.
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

from regionmetric.files.pictures.photos import open_picture
from regionmetric.models.segment.objects import training
from regionmetric.paint.strokes import encode
from regionmetric.pipeline.diagnose.demo import generate as tile
from regionmetric.pipeline.segment.demo_micrographs import generate, strokes_on
from tests.generated_cells import QUICK
from tests.release import pin

COLOURS = {1: (255, 122, 26), 2: (31, 143, 255)}


def write_micrograph(path, pixels):
    """`pixels` are (h, w, 2) or (z, h, w, 2)."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    metadata = {"axes": "ZCYX"[-pixels.ndim :], "Channel": {"Name": ["DNA", "marker"]}, "UUID": "urn:uuid:0"}
    metadata |= {"PhysicalSizeX": 0.65, "PhysicalSizeY": 0.65}
    tifffile.imwrite(path, np.moveaxis(pixels, -1, -3), ome=True, photometric="minisblack", metadata=metadata)


def write_strokes(path, labels, picture, layer=False):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(encode(labels, open_picture(Path(picture)), COLOURS, layer))


def write_inputs():
    pin.write_inputs()
    pixels, ids = generate(0, 128)
    strokes = strokes_on(ids)
    write_micrograph("micrographs/a.tif", pixels)
    write_strokes("strokes/layer/a.png", strokes, "micrographs/a.tif", layer=True)
    write_micrograph("stacks/a.tif", np.stack([pixels] * 3))
    write_strokes("strokes/stack/a.tif", np.stack([0 * strokes, strokes, 0 * strokes]), "stacks/a.tif")
    # The same field under fresh noise, so at the exposure of the painted one.
    noise = np.random.default_rng(1).normal(0, 10, pixels.shape)
    write_micrograph("new/micrographs/b.tif", np.rot90(pixels + noise).astype(np.uint16))
    np.savez_compressed("strokes/labels.npz", strokes)
    Path("tile_outlines").mkdir()
    pixels, centres = tile(0, 0, 96)[:2]
    distances = np.hypot(*(np.indices((96, 96))[::-1, ..., None] - np.transpose(centres)[:, None, None]))
    outlines = (distances.argmin(axis=2) + 1) * (distances.min(axis=2) < 5)
    tifffile.imwrite("tile_outlines/t0.tif", outlines.astype(np.uint16))


def trainings():
    painted = {"job": "segment", "input": "micrographs", "seeds": "strokes/layer", "segment.model": True}
    yield "segment-micrographs", painted, "new/micrographs"
    yield "segment-absolute", painted | {"segment.absolute": True}, "new/micrographs"
    yield "segment-stack", painted | {"input": "stacks", "seeds": "strokes/stack"}, "new/micrographs"
    photos = {"job": "segment", "input": "photos", "seeds": "seeds", "superpixels.count": 40}
    yield "segment-sequence", photos | {"segment.model": True, "segment.sequence": True}, "new/photos"
    outlined = {"job": "segment", "input": "fields", "objects": "outlines", "methods": ["objects-deep"]}
    yield "segment-objects-deep", outlined, "new/fields"
    yield (
        "segment-nuclei",
        {"job": "segment", "input": "tiles/t0.jpg", "objects": "tile_outlines"},
        "new/tiles",
    )
    tiles = {"job": "diagnose", "input": "tiles/sheet.csv", "folds": 2, "methods": ["pooled"], **QUICK}
    yield "diagnose-detector", tiles | {"cells.detector": "models/segment-nuclei/model.h5"}, "new/tiles"
    yield "diagnose-dinov2", tiles | {"features": "dinov2"}, "new/tiles"
    collages = {"job": "tag", "input": "collages/sheet.csv", "folds": 2, "bags.regions": 4}
    collages |= {"methods": ["rb2c"], "tag.share_photos": False}
    yield "tag-dinov2", collages | {"features": "dinov2"}, "new/collages"


# A narrow network and few steps keep the archive small; what is stored has the same form.
@mock.patch.multiple(training, QUICK=pin.NARROW, DEEP=pin.NARROW)
def main(folder, archive):
    archive = Path(archive).absolute()
    Path(folder).mkdir()
    os.chdir(folder)
    write_inputs()
    runs = pin.pin_models(trainings())
    # The detector is within the model that uses it.
    shutil.rmtree("models/segment-nuclei")
    del runs["segment-nuclei"]
    Path("runs.json").write_text(json.dumps(runs, indent=1))
    with tarfile.open(archive, "w:xz") as packed:
        for name in ["runs.json", "models", "strokes", *sorted({run["input"] for run in runs.values()})]:
            packed.add(f"./{name}")


if __name__ == "__main__":
    main(*sys.argv[1:])
