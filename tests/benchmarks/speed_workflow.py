"""The rows of the speed benchmark on the whole command: its start-up, and what more cores give."""

import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import regionmetric as rm
from regionmetric.files.marks.labels import read_label_image
from tests.benchmarks.shifts import PIXEL_SIZE, split
from tests.benchmarks.timing import Row, command_usage, data_folder, python_usage
from tests.mosaics import write_mosaic
from tests.scenes import read_photo
from tests.workflow_runs import outputs

SCRIPT = """
import sys, numpy, regionmetric
from PIL import Image
photo, strokes = (numpy.array(Image.open(path)) for path in sys.argv[1:3])
Image.fromarray(regionmetric.segment(photo, strokes)).save(sys.argv[3])
"""
SLIDE_IMAGES = 400


@cache
def scratch():
    return tempfile.TemporaryDirectory()


def folder():
    return Path(scratch().name)


def photo_row():
    photo = min((data_folder() / "grabcut/images").iterdir())
    strokes = data_folder() / f"grabcut/scribbles-2/{photo.stem}.png"
    ours, script = [], []
    for turn in range(3):
        out = folder() / f"photo-{turn}"
        ours.append(command_usage("segment", photo, "--seeds", strokes, "-o", out).cpu)
        script.append(python_usage("-c", SCRIPT, photo, strokes, folder() / "mask.png").cpu)
    same = np.array_equal(
        read_label_image(out / f"masks/{photo.stem}.png"), Image.open(folder() / "mask.png")
    )
    work = "`regionmetric segment` on one photo: all processes, with the report"
    peer = "a script that calls `segment()`"
    return Row(work, peer, np.median(ours), np.median(script), same, "the same mask", at_most=2.5)


@cache
def model():
    """A model of diagnose. It learns from few images, which does not change what it costs to apply."""
    rows = split()[0][::5]
    images, labels = [row.image for row in rows], [row.labels[0] for row in rows]
    rm.Diagnoser(settings={"cells.pixel_size": PIXEL_SIZE}).fit(images, labels).save(folder() / "model.h5")
    return folder() / "model.h5"


def on_more_cores(out, wall, cores):
    """An estimate from the logs of a run on one core, in which no two stages overlap.

    A stage takes its longest unit, and an even share of the others. What the logs do not cover stays.
    """
    seconds = defaultdict(list)
    for log in (out / "logs").glob("*/*.log"):
        lines = [line for line in log.read_text().splitlines() if line.startswith("computed\t")]
        seconds[log.parent.name] += [float(line.split()[-2]) for line in lines]
    spared = sum((sum(units) - max(units)) * (1 - 1 / cores) for units in seconds.values())
    return wall - spared


def cores_row(work, name, source, faster):
    outs = [folder() / f"{name}-{cores}" for cores in (1, 2)]
    one, two = (
        command_usage("predict", model(), source, "-o", out, cores=cores).wall
        for cores, out in enumerate(outs, 1)
    )
    note = f"on 16 cores about {one / on_more_cores(outs[0], one, 16):.1f} times, estimated from the logs"
    same = outputs(outs[0]) == outputs(outs[1])
    return Row(f"{work}: 2 cores, wall time", "1 core", two, one, same, "identical", faster=faster, note=note)


def folder_row():
    return cores_row(
        "Diagnose `predict` on the 165 GlaS images", "folder", data_folder() / "glas/images", 1.8
    )


def slide_row():
    rows, grid = split()[1], np.full((26, 26), -1)
    places = np.random.default_rng(0).permutation(grid.size)[:SLIDE_IMAGES]
    grid.flat[places] = np.arange(SLIDE_IMAGES) % len(rows)
    laid = write_mosaic(folder() / "slide.svs", [read_photo(row.image) for row in rows], grid)
    area = sum(width * height for _, (*_, width, height) in laid) * PIXEL_SIZE**2 / 1e6
    return cores_row(
        f"The same on a slide with {area:.0f} mm² of tissue", "slide", folder() / "slide.svs", 1.85
    )


ROWS = {"photo": photo_row, "folder-cores": folder_row, "slide-cores": slide_row}
