"""A simulated user, who corrects a method's mask with one stroke at a time, in the largest wrong area."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from regionmetric.files.marks.classes import Classes
from regionmetric.files.marks.labels import values_in
from regionmetric.files.marks.legend import Colour
from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.cut_out import run_method
from regionmetric.models.segment.scene import Scene
from regionmetric.picture.spec import InputSpec
from regionmetric.pipeline.engine.task import Task
from regionmetric.pipeline.segment.arguments import PictureInputs
from regionmetric.pipeline.segment.loading import load_graph, load_marked
from regionmetric.pipeline.segment.records import Simulated
from regionmetric.pipeline.segment.scores import mask_scores
from regionmetric.pipeline.segment.stages.score import load_truth

# The brush's radius and the longest stroke, as shares of the photo's diagonal.
_RADIUS = 0.005
_LENGTH = 0.2


def segment_simulate(
    task: Task, method: str, inputs: PictureInputs, spec: InputSpec, truth: Path, colours: dict[int, Colour]
) -> Simulated:
    picture, seeds = load_marked(task, inputs, need_two=True)
    scene = Scene.of(spec.conform(picture).rgb(), load_graph(inputs.described))
    true, target, rest = load_truth(
        task,
        truth,
        seeds.labels.shape,
        seeds.classes,
        Classes.of(seeds, task.settings.segment.object).object_id,
        seeds.colours | colours,
    )

    def segment(painted: Marks) -> np.ndarray:
        mask = run_method(method, scene, painted, task.settings).mask
        return np.where(mask == target, mask, np.uint8(rest)) if target else mask

    masks = simulate(segment, seeds, true, task.settings.segment.simulate)
    ious = [mask_scores(mask, true, seeds.labels == 0, target)["iou"] for mask in masks]
    return Simulated([(task.label, method, count, iou) for count, iou in enumerate(ious)])


def simulate(
    segment: Callable[[Marks], np.ndarray], seeds: Marks, truth: np.ndarray, strokes: int
) -> Iterator[np.ndarray]:
    """The masks after 0, 1, ... `strokes` corrections of `seeds`. `truth` is (h, w) ids, 0 where ignored."""
    mask = segment(seeds)
    yield mask
    for _ in range(strokes):
        stroke = correcting_stroke(mask, truth)
        if stroke.any():
            seeds = replace(seeds, labels=np.where(stroke, truth, seeds.labels))
            mask = segment(seeds)
        yield mask


def correcting_stroke(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The (h, w) pixels of one straight stroke in the largest connected area that wrongly lacks a class.

    The stroke passes through the area's deepest point, along the area's long axis there. It keeps to the
    inner half of the area, so that it does not trace the true boundary. Empty if nothing is wrong.
    """
    area = _largest_wrong_area(mask, truth)
    if not area.any():
        return area
    window = ndimage.find_objects(area.view(np.uint8))[0]
    depth = ndimage.distance_transform_edt(np.pad(area[window], 1))[1:-1, 1:-1]
    centre = np.unravel_index(depth.argmax(), depth.shape)
    diagonal = np.hypot(*mask.shape)
    offsets = np.argwhere(depth > depth.max() / 2) - centre
    offsets = offsets[np.hypot(*offsets.T) <= _LENGTH * diagonal / 2]
    across = np.linalg.eigh(offsets.T @ offsets)[1][:, 0]
    line = np.zeros(depth.shape, bool)
    line[tuple((offsets[np.abs(offsets @ across) <= max(_RADIUS * diagonal, 0.75)] + centre).T)] = True
    pieces = ndimage.label(line, np.ones((3, 3)))[0]
    stroke = np.zeros(mask.shape, bool)
    stroke[window] = pieces == pieces[centre]
    return stroke


def _largest_wrong_area(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    missed = np.where(mask != truth, truth, np.uint8(0))
    largest, size = np.zeros(mask.shape, bool), 0
    for key in values_in(missed):
        pieces = ndimage.label(missed == key)[0]
        sizes = np.bincount(pieces.ravel())[1:]
        if sizes.max() > size:
            largest, size = pieces == sizes.argmax() + 1, sizes.max()
    return largest
