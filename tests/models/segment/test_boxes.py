"""A box has an object class and a ground class, and ticks choose only what is cut out."""

import json

import numpy as np
import pytest
from PIL import Image

from regionmetric import Marks, Picture, PixelModel, segment
from regionmetric.errors import InputError
from regionmetric.files.marks.boxes import fill_outside
from regionmetric.files.marks.classes import Classes
from regionmetric.files.marks.legend import BoxClasses, Legend, legend_bytes, parse_legend
from regionmetric.files.marks.seeds import Strokes, make_seeds
from tests.models.segment.test_corrections import BOX, COLUMNS, DISC, NOISE, PHOTO, ROWS, kept, run, strokes


def test_a_legend_is_written_in_the_lowest_format_that_holds_it():
    legend = Legend(boxes={"a": (1, 2, 3, 4), "b": (1, 2, 3, 4)})
    assert json.loads(legend_bytes(legend))["format"] == 1
    legend.box_classes["a"] = BoxClasses(3, 1)
    content = json.loads(legend_bytes(legend))
    assert (content["format"], parse_legend(content)) == (3, legend)
    with pytest.raises(InputError, match="two different class ids"):
        parse_legend({"boxes": {"a": {"box": BOX, "object": 2, "ground": 2}}})


def test_a_box_has_its_stored_classes_and_ticks_choose_the_cut_out(tmp_path):
    classes = {1: {"keep": True}, 2: {"name": "background"}, 3: {"keep": False}}
    out = run(tmp_path, {}, {"classes": classes, "boxes": {"a": {"box": BOX, "object": 3, "ground": 1}}})
    assert (np.array(Image.open(out / "masks/a.png")) == np.where(DISC, 3, 1)).mean() > 0.98
    assert (kept(out, "a") != DISC).mean() > 0.98


@pytest.mark.parametrize("keep", [{}, {1: False, 2: True, 3: False}, {1: True, 2: True, 3: False}])
@pytest.mark.parametrize(
    ("inside", "outside", "wanted"),
    [((), 0, (1, 2)), ((1, 3), 0, (1, 2)), ((1, 2), 0, (1, 3)), ((2,), 1, (2, 1)), ((2,), 0, (1, 2))],
)
def test_a_bare_box_takes_its_classes_from_the_strokes_alone(keep, inside, outside, wanted):
    labels = strokes(0, outside)
    for key in inside:
        labels[40 + key, 30:58] = key
    seeds = make_seeds(Strokes(labels), "a", box=BOX, keep=keep, known_ids=(1, 2, 3))
    assert (seeds.object_id, seeds.ground_id) == wanted


def test_ticks_do_not_tell_a_method_which_class_is_the_object():
    seeds = make_seeds(Strokes(strokes(1, 2)), "a", keep={1: False, 2: True})
    assert (seeds.object_id, Classes.of(seeds, None).object_id) == (1, 2)


def test_every_ticked_class_is_cut_out():
    seeds = make_seeds(Strokes(strokes(1, 3)), "a", keep={1: True, 2: False, 3: True})
    assert Classes.of(seeds, None).kept(np.array([[1, 3]])).all()


def test_a_part_of_another_class_leaves_the_object_whole():
    part = DISC & (ROWS < 34)
    labels = np.zeros(DISC.shape, np.uint8)
    labels[27:30, 38:50] = 3
    photo = np.where(part[..., None], np.add((230, 220, 70), NOISE), PHOTO).astype(np.uint8)
    labels[60:62, 40:48], labels[2:4, 100:120] = 1, 2
    mask = segment(photo, labels, BOX)
    assert (mask == np.select([part, DISC], [3, 1], 2)).mean() > 0.98


def test_a_stroke_far_outside_opens_only_the_way_to_it():
    labels = np.zeros((200, 300), np.uint8)
    labels[180:182, 10:30] = 1
    filled = fill_outside(labels, (200, 20, 280, 190), 2)
    assert (filled[:130, :200] == 2).all()
    assert not filled[175, 5:40].any()


@pytest.mark.parametrize("planes", [1, 3])
def test_a_box_around_one_nucleus_teaches_a_model_all_of_them(planes):
    from_centre = np.hypot(ROWS % 32 - 16, COLUMNS % 32 - 16)
    nuclei = from_centre < 7
    field = (40 + nuclei * (110 + COLUMNS // 2) + NOISE[..., 0]).astype(np.uint8)
    image = Picture.from_array(np.stack([field] * planes), axes="ZYX")
    marks = Marks(np.zeros((planes, *DISC.shape), np.uint8), box=(38, 38, 58, 58))
    found = PixelModel().fit([image], [marks]).predict(image, marks).mask == 1
    assert found[..., from_centre < 5].all()
    assert not found[..., from_centre > 9].any()
