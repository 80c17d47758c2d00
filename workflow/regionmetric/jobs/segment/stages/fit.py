"""One method on one photo: learn from the seeds, and predict every pixel."""

from pathlib import Path

from regionmetric.engine.task import Task, Unit
from regionmetric.jobs.segment.arguments import Described, Marking
from regionmetric.jobs.segment.columns import Columns
from regionmetric.jobs.segment.loading import load_scene, load_seeds, segmented
from regionmetric.jobs.segment.records import Segmented
from regionmetric.jobs.segment.segmenting import run_method


def segment_fit(
    task: Task,
    method: str,
    photo: Path,
    described: Described,
    marking: Marking,
    kernels: Unit[Columns] | None,
) -> Segmented:
    scene = load_scene(task, photo, described)
    seeds = load_seeds(task, marking, scene.photo.shape)
    known = {"columns": kernels.load(Columns)} if kernels else {}
    return segmented(run_method(method, scene, seeds, task.settings, **known), seeds)
