import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from regionmetric.errors import InputError
from regionmetric.files.marks.seeds import Marks
from regionmetric.pipeline.segment.stages.simulate import correcting_stroke, simulate
from tests.workflow_runs import in_process, table


def test_the_stroke_runs_along_the_inside_of_the_largest_wrong_area():
    truth, mask = np.full((2, 300, 400), 2, np.uint8)
    truth[40:61, 100:300], truth[200:250, 50:100], truth[100:190] = 1, 1, 0
    mask[100:190] = 1
    stroke = correcting_stroke(mask, truth)
    rows, columns = np.nonzero(stroke)
    assert ndimage.label(stroke)[1] == 1
    assert (rows.min(), rows.max()) == (48, 52)
    assert columns.min() >= 105
    assert 50 <= np.ptp(columns) <= 100
    assert not correcting_stroke(truth, truth).any()


def test_each_stroke_has_the_true_class_and_a_right_mask_is_left_alone():
    truth = np.full((60, 80), 2, np.uint8)
    truth[5:25, 5:25], truth[40:50, 40:50] = 1, 5
    areas, seen = ndimage.label(truth != 2)[0], []

    def fill_what_is_touched(seeds):
        seen.append(seeds.labels)
        return np.where(np.isin(areas, areas[seeds.labels > 0]), truth, 2)

    masks = simulate(fill_what_is_touched, Marks(np.zeros_like(truth)), truth, 4)
    assert [(mask != truth).sum() for mask in masks] == [500, 100, 0, 0, 0]
    assert [np.unique(labels).tolist() for labels in seen] == [[0], [0, 1], [0, 1, 5]]


def test_the_workflow_reports_iou_against_strokes(tmp_path):
    truth, seeds = np.zeros((2, 60, 80), np.uint8)
    truth[10:50, 10:30], truth[10:50, 50:70] = 255, 255
    seeds[30, 15:25], seeds[2:58, 40] = 1, 2
    photo = np.dstack([truth // 2, truth // 2, np.tile(np.arange(80, dtype=np.uint8) // 40 * 250, (60, 1))])
    config = {"job": "segment", "out": tmp_path / "out", "methods": ["nearest-seed"], "segment.simulate": 3}
    for key, array in (("input", photo), ("seeds", seeds), ("truth", truth)):
        config[key] = tmp_path / f"{key}.png"
        Image.fromarray(array).save(config[key])
    assert not in_process(config).errors
    rows = table(tmp_path / "out" / "simulation.tsv")
    assert [(row["id"], row["method"], row["strokes"]) for row in rows] == [
        ("input", "nearest-seed", n) for n in "0123"
    ]
    assert rows[0]["iou"] == table(tmp_path / "out" / "items.tsv")[0]["iou"]
    assert float(rows[3]["iou"]) > float(rows[0]["iou"]) + 0.2
    assert "IoU against the number of strokes" in (tmp_path / "out" / "report.html").read_text("utf-8")
    with pytest.raises(InputError, match="needs `truth`"):
        in_process(config | {"truth": None})
