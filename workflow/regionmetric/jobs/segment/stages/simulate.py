"""One method on one photo, corrected stroke by stroke by the simulated user."""

from pathlib import Path

import numpy as np

from regionmetric.engine.task import Task
from regionmetric.files.legend import Colour
from regionmetric.files.seeds import Seeds
from regionmetric.jobs.segment.arguments import Described, Marking
from regionmetric.jobs.segment.loading import load_scene, load_seeds
from regionmetric.jobs.segment.records import Simulated
from regionmetric.jobs.segment.scores import mask_scores
from regionmetric.jobs.segment.segmenting import run_method
from regionmetric.jobs.segment.simulate import simulate
from regionmetric.jobs.segment.stages.score import load_truth


def segment_simulate(
    task: Task,
    method: str,
    photo: Path,
    described: Described,
    marking: Marking,
    truth: Path,
    colours: dict[int, Colour],
) -> Simulated:
    scene = load_scene(task, photo, described)
    seeds = load_seeds(task, marking, scene.photo.shape)
    true, target, rest = load_truth(
        task, truth, seeds.labels.shape, seeds.classes, seeds.object_id, seeds.colours | colours
    )

    def segment(painted: Seeds) -> np.ndarray:
        mask = run_method(method, scene, painted, task.settings).mask
        return np.where(mask == target, mask, np.uint8(rest)) if target else mask

    masks = simulate(segment, seeds, true, task.settings.segment.simulate)
    ious = [mask_scores(mask, true, seeds.labels == 0, target)["iou"] for mask in masks]
    return Simulated([(task.label, method, count, iou) for count, iou in enumerate(ious)])
