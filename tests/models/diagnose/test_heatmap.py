from types import SimpleNamespace

import numpy as np

from regionmetric.models.diagnose.diagnosis import TileScores
from regionmetric.models.diagnose.heatmap import heatmap, with_numbered_boxes
from regionmetric.models.diagnose.slide_call import _common_warnings
from regionmetric.models.warning import ResultWarning


def test_a_weakly_positive_tile_has_its_colour():
    overview = SimpleNamespace(photo=np.full((10, 30, 3), 180, np.uint8), steps=np.ones(2))
    boxes = np.array([(x, 0, 10, 10) for x in (0, 10, 20)])
    leads = np.array([(-0.01, 0.01), (-5, 5), (np.nan, np.nan)])
    tiles = TileScores(boxes, leads, [()] * 3, None, np.zeros(3, bool))
    drawn = heatmap(overview, np.ones((10, 30), bool), tiles, ["benign", "malignant"]).astype(int)
    weak, sure, skipped = drawn[5, 5::10, 0] - drawn[5, 5::10, 2]
    assert sure > weak > 80 and skipped == 0


def test_a_marked_tile_is_framed():
    drawn = with_numbered_boxes(np.full((900, 900, 3), 200, np.uint8), np.array([(300, 500, 100, 100)]))
    rows, columns = np.nonzero(drawn.max(axis=2) == 0)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (298, 498, 402, 602)


def test_a_tile_with_two_warnings_of_a_kind_counts_once():
    tile = [ResultWarning("colour", "too pale"), ResultWarning("colour", "too blue")]
    (warning,) = _common_warnings([tile] * 5 + [[]] * 2, 7)
    assert warning.detail.endswith("(in 5 of the 7 tiles)")
