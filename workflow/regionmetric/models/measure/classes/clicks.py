"""Which objects a user's clicks mean."""

import numpy as np
from scipy.spatial import KDTree

from regionmetric.models.measure.records import Clicks, Measurements
from regionmetric.settings.diagnose import DIAMETER
from regionmetric.text import usual_spellings

_SLIP = 2  # pixels


def clicked_labels(measurements: Measurements, clicks: Clicks) -> tuple[list[str], int]:
    """Each object's label, empty without a click, and how many clicks missed. Of two, the later one holds."""
    rows = clicked_objects(measurements, clicks.points)
    usual = usual_spellings(clicks.labels)
    labels = [""] * len(measurements)
    for row, label in zip(rows.tolist(), clicks.labels, strict=True):
        if row >= 0:
            labels[row] = usual[label]
    return labels, int(np.count_nonzero(rows < 0))


def clicked_objects(measurements: Measurements, points: np.ndarray) -> np.ndarray:
    """The row of the object that each of the (k, 4) points means, or -1.

    That is the object under the point, or else the one whose edge is nearest, within a usual object's radius.
    """
    points = np.asarray(points, float).reshape(-1, 4)
    rows = np.full(len(points), -1)
    if not len(measurements):
        return rows
    if measurements.labels is not None:
        voxels = np.floor(points[:, ::-1] + 0.5)
        within = ((voxels >= 0) & (voxels < measurements.labels.shape)).all(axis=1)
        rows[within] = measurements.labels[tuple(voxels[within].astype(int).T)].astype(int) - 1
    times = measurements.objects.get("time", np.zeros(len(measurements)))
    for time in np.unique(points[rows < 0, 3]):
        beside = (rows < 0) & (points[:, 3] == time)
        if len(present := np.flatnonzero(times == time)):
            rows[beside] = _nearest(measurements, present, points[beside])
    return rows


def _nearest(measurements: Measurements, present: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Among the rows `present`, which are taken for discs or balls of their size."""
    columns = measurements.objects
    axes = "xyz" if "z" in columns else "xy"
    sizes = columns.get("area", np.ones(len(measurements)))[present]
    radii = (sizes / (np.pi if axes == "xy" else 4 * np.pi / 3)) ** (1 / len(axes))
    reach = np.median(radii) if sizes.max() > 1 else DIAMETER / 2
    if measurements.left_out:
        # A click further from the objects may be on one that was left out.
        reach = min(reach, _SLIP)
    tree = KDTree(np.column_stack([columns[axis][present] for axis in axes]))
    distances, candidates = tree.query(points[:, : len(axes)], range(1, min(len(present), 8) + 1))
    gaps = distances - radii[candidates]
    nearest = candidates[np.arange(len(points)), gaps.argmin(axis=1)]
    return np.where(gaps.min(axis=1) <= reach, present[nearest], -1)
