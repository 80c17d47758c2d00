"""Boxes with strokes, and which classes are kept."""

import json

import numpy as np
import pytest
from PIL import Image

from regionmetric import segment
from regionmetric.files.marks.classes import keep_among
from regionmetric.files.marks.legend import parse_legend
from regionmetric.models.segment.methods.plus.corrections import corrected
from tests.workflow_runs import in_process, table

ROWS, COLUMNS = np.indices((96, 128))
DISC = np.hypot(ROWS - 48, COLUMNS - 44) < 26
NOISE = np.random.default_rng(0).integers(-9, 9, (96, 128, 3))
PHOTO = (np.where(DISC[..., None], (200, 80, 60), (70, 130, 90)) + NOISE).astype(np.uint8)
BOX = [12, 16, 76, 80]


def strokes(inside, outside):
    labels = np.zeros(DISC.shape, np.uint8)
    labels[46:50, 30:58], labels[8:88, 112:116] = inside, outside
    return labels


def run(folder, files, legend, **settings):
    for part in ("photos", "seeds"):
        (folder / part).mkdir()
    for name in {*files, *legend.get("boxes", ())}:
        Image.fromarray(PHOTO).save(folder / "photos" / f"{name}.png")
    for name, pixels in files.items():
        Image.fromarray(pixels).save(folder / "seeds" / f"{name}.png")
    (folder / "seeds" / "legend.json").write_text(json.dumps(legend))
    config = {"job": "segment", "input": folder / "photos", "seeds": folder / "seeds", "out": folder / "out"}
    assert not in_process(config | settings).errors
    return folder / "out"


def kept(out, name):
    return np.array(Image.open(out / "cutouts" / f"{name}.png"))[..., 3] > 0


@pytest.mark.parametrize("turns", range(4))
def test_a_stroke_beyond_any_side_of_the_box_joins_the_object(turns):
    labels, inside = np.zeros((2, *DISC.shape), np.uint8)
    labels[26:29, 38:50], inside[36:80, 12:76] = 1, 1
    photo, labels, inside, disc = (np.rot90(one, turns) for one in (PHOTO, labels, inside, DISC))
    (top, left), (bottom, right) = np.argwhere(inside)[[0, -1]]
    mask = segment(photo.copy(), labels, (left, top, right + 1, bottom + 1))
    assert ((mask == 1) == disc).mean() > 0.98


def test_a_stroke_on_one_object_in_a_box_keeps_the_other():
    other = np.hypot(ROWS - 48, COLUMNS - 96) < 16
    photo = np.where(other[..., None], np.add((230, 220, 70), NOISE), PHOTO).astype(np.uint8)
    box = (10, 14, 120, 82)
    assert (segment(photo, None, box)[other] == 1).mean() > 0.9
    assert ((segment(photo, strokes(1, 0), box) == 1) == (DISC | other)).mean() > 0.98


def test_only_changes_that_hold_a_stroke_of_their_class_are_taken():
    found, fresh = np.array([[0, 0, 1, 0, 1, 1]]), np.array([[1, 1, 1, 1, 1, 0]])
    taken = corrected(found, fresh, np.array([[1, -1, -1, -1, -1, -1]]))
    assert taken.tolist() == [[True, True, False, False, False, False]]


@pytest.mark.parametrize("settings", [{}, {"segment.model": True}])
def test_all_but_the_background_is_kept(tmp_path, settings):
    classes = {1: {"name": "object"}, 2: {"name": "Background"}, 3: {"name": "sheep"}}
    out = run(tmp_path, {"a": strokes(3, 2)}, {"classes": classes}, **settings)
    assert (kept(out, "a") == DISC).mean() > 0.97
    assert "sheep" in table(out / "objects.tsv")[0].values()


def test_the_legend_chooses_what_is_kept(tmp_path):
    legend = {"format": 2, "classes": {1: {"keep": False}, 2: {"name": "background", "keep": True}}}
    assert (kept(run(tmp_path, {"a": strokes(1, 2)}, legend), "a") != DISC).mean() > 0.97


def test_a_choice_that_keeps_all_or_none_of_a_mask_is_none():
    keep = parse_legend({"classes": {"1": {"name": "a"}, "2": {"name": "background"}}}).keeping()
    assert [keep_among(keep, ids) for ids in ([1, 3], [2], [2, 3])] == [{}, {}, {2: False, 3: True}]


def test_a_box_among_coloured_layers_has_their_colours(tmp_path):
    colours = np.array([(0, 0, 0), (0, 255, 0), (255, 0, 0)], np.uint8)
    labels = strokes(1, 2)
    labels[[4, 91], 4:112] = 2
    out = run(tmp_path, {"a": colours[labels]}, {"boxes": {"b": BOX}})
    for name in "ab":
        shown = np.array(Image.open(out / "masks" / f"{name}.png").convert("RGB"))
        assert shown[[48, 2], 44].tolist() == colours[1:].tolist()
        assert (kept(out, name) == DISC).mean() > 0.97
