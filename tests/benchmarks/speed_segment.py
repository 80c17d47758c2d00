"""The segmentation rows of the speed benchmark. Run alone, it prints time and memory against photo size."""

import multiprocessing
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from regionmetric.files.marks.labels import read_label_image
from regionmetric.models.segment.api import segment
from regionmetric.models.segment.cut_out import make_scene, run_method
from regionmetric.picture.resize import resample
from regionmetric.settings.run import Settings
from tests.benchmarks.strokes import grabcut_cases
from tests.benchmarks.timing import Row, data_folder

PEER = "OpenCV `grabCut`, 5 iterations"


def timed(call, *arguments):
    start = time.process_time()
    answer = call(*arguments)
    return time.process_time() - start, answer


@cache
def measured():
    """Total seconds and each photo's mask by contestant, taken in turns on each photo, and the cases.

    GrabCut starts with the unpainted pixels as probable background, and again as the class of the nearest
    stroke. The rows use the quicker start's time and the better start's score.
    """
    import cv2

    cv2.setNumThreads(1)
    settings, cases = Settings(), list(grabcut_cases("scribbles-2"))
    segment(cases[0].photo, cases[0].seeds.labels)
    seconds, masks = defaultdict(float), defaultdict(list)

    def grabcut(photo, start):
        cv2.setRNGSeed(0)
        models = np.zeros((1, 65)), np.zeros((1, 65))
        return 2 - cv2.grabCut(photo, start, None, *models, 5, cv2.GC_INIT_WITH_MASK)[0] % 2

    for case, earlier in zip(cases, grabcut_cases("scribbles-1"), strict=True):
        labels, scene = case.seeds.labels, make_scene(case.photo, settings)
        run_method("nime-plus", scene, earlier.seeds, settings)
        nearest = run_method("nearest-seed", scene, case.seeds, settings).mask
        plain = np.array([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD], np.uint8)[labels]
        informed = np.where((labels == 0) & (nearest == 1), np.uint8(cv2.GC_PR_FGD), plain)
        spent, result = timed(run_method, "nime-plus", scene, case.seeds, settings)
        turns = {
            "strokes": (spent, result.mask),
            "segment": timed(segment, case.photo, labels),
            "plain": timed(grabcut, case.photo, plain),
            "informed": timed(grabcut, case.photo, informed),
        }
        for name, (spent, mask) in turns.items():
            seconds[name] += spent
            masks[name].append(mask)
    return seconds, masks, cases


def row(work, spent, ours, at_most, note=""):
    seconds, masks, cases = measured()
    score, *peers = (
        np.mean([case.iou(mask) for case, mask in zip(cases, some, strict=True)])
        for some in (ours, masks["plain"], masks["informed"])
    )
    same = all(map(np.array_equal, ours, masks["segment"]))
    agreement = f"IoU {score:.3f} against the peer's {max(peers):.3f}"
    if ours is not masks["segment"]:
        agreement = "the masks of `segment()`" if same else "other masks than `segment()`"
    peer_seconds = min(seconds["plain"], seconds["informed"])
    return Row(work, PEER, spent, peer_seconds, same and score >= max(peers), agreement, at_most, note=note)


def segment_row():
    seconds, masks, _ = measured()
    return row("`segment()`: the 50 GrabCut photos, scribbles-2", seconds["segment"], masks["segment"], 0.5)


def strokes_row():
    seconds, masks, _ = measured()
    return row("New strokes on those photos, once described", seconds["strokes"], masks["strokes"], 0.15)


def command_row():
    *_, cases = measured()
    folder = data_folder() / "grabcut"
    program = shutil.which("regionmetric", path=Path(sys.executable).parent) or "regionmetric"
    with tempfile.TemporaryDirectory() as out:
        arguments = [
            "segment",
            folder / "images",
            "--seeds",
            folder / "scribbles-2",
            "--cores",
            "1",
            "-o",
            out,
        ]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([program, *arguments], check=True, stdout=subprocess.DEVNULL)
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        masks = [read_label_image(Path(out, "masks", f"{case.name}.png")) for case in cases]
    return row(
        "`regionmetric segment` on them, `--cores 1`: all processes, with the report", spent, masks, 1.25
    )


ROWS = {"segment": segment_row, "command": command_row, "strokes": strokes_row}


def at_size(megapixels):
    """A table line for one photo, enlarged and with sensor-like noise. Its peak needs a fresh process."""
    case = next(case for case in grabcut_cases("scribbles-2") if case.name == "flower")
    segment(case.photo, case.seeds.labels)
    factor = (megapixels * 1e6 / case.truth.size) ** 0.5
    height, width = (round(side * factor) for side in case.truth.shape)
    photo = np.array(Image.fromarray(case.photo).resize((width, height), Image.Resampling.BICUBIC))
    random = np.random.default_rng(0)
    for line in photo:
        line[:] = np.clip(line + random.integers(-3, 4, line.shape), 0, 255)
    spent, mask = timed(segment, photo, resample(case.seeds.labels, photo.shape))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"| {megapixels:g} | {spent:.2f} | {peak:.0f} | {case.iou(resample(mask, case.truth.shape)):.3f} |"


if __name__ == "__main__":
    print("| Megapixels | CPU s | Peak MB | IoU |\n|---|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for line in pool.imap(at_size, (0.27, 2.7, 24, 100)):
            print(line)
