import json

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageFilter

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.marks.labels import read_label_image
from regionmetric.files.marks.legend import Legend, assign_colour_ids, read_legend, write_legend
from regionmetric.files.marks.masks import mask_png
from regionmetric.files.marks.seeds import read_trimap, stroke_colours
from regionmetric.files.marks.truth import read_truth
from tests.scenes import read_seeds

SHAPE = (90, 120)
RED, GREEN, BLUE = (255, 0, 0), (0, 200, 0), (0, 0, 255)
LINES = [[(45, 40), (60, 52), (75, 41)], [(12, 80), (9, 12), (108, 9)], [(40, 78), (105, 72)]]


def drawn(ids=(1, 2), width=7, scale=1):
    image = Image.new("L", (SHAPE[1] * scale, SHAPE[0] * scale))
    for key, line in zip(ids, LINES, strict=False):
        ImageDraw.Draw(image).line([(x * scale, y * scale) for x, y in line], key, width * scale, "curve")
    return np.array(image)


def layer(path, colours, ground="black", edge="hard", width=7):
    """Strokes as a paint program saves them. Returns the number of the stroke that lies on each pixel."""
    numbers, scale = range(1, len(colours) + 1), 4 if edge == "smooth" else 1
    fine = drawn(numbers, width, scale)
    image = Image.new("RGBA", SHAPE[::-1], (0, 0, 0, 0) if ground == "clear" else ground)
    for number, colour in zip(numbers, colours, strict=True):
        cover = Image.fromarray(np.uint8(255) * (fine == number)).reduce(scale)
        paint = Image.new("RGBA", image.size, colour)
        paint.putalpha(cover.filter(ImageFilter.GaussianBlur(1.5)) if edge == "blurred" else cover)
        image.alpha_composite(paint)
    (image if ground == "clear" else image.convert("RGB")).save(path)
    return drawn(numbers, width)


def save(path, array):
    Image.fromarray(array).save(path)
    return path


def test_a_palette_gives_its_indices_and_colours(tmp_path):
    labels = drawn((2, 5))
    (path := tmp_path / "a.png").write_bytes(mask_png(labels, {2: (255, 255, 207), 5: (219, 0, 0)}))
    seeds = read_seeds(path, SHAPE)
    assert np.array_equal(seeds.labels, labels)
    assert (seeds.colours, seeds.object_id) == ({2: (255, 255, 207), 5: (219, 0, 0)}, 2)
    assert stroke_colours(path) == []


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", ">u2", "i4", "u4", "i8", "f4"])
def test_integer_tiff_of_any_width_keeps_its_ids(tmp_path, dtype):
    tifffile.imwrite(path := tmp_path / "a.tif", drawn((2, 5)).astype(dtype))
    seeds = read_seeds(path, SHAPE)
    assert seeds.labels.dtype == np.uint8
    assert np.array_equal(seeds.labels, drawn((2, 5)))


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "I;16"])
def test_ids_in_other_png_modes(tmp_path, mode):
    Image.fromarray(drawn()).convert(mode).save(path := tmp_path / "a.png")
    assert np.array_equal(read_seeds(path, SHAPE).labels, drawn())


def test_many_classes_of_single_dots_are_ids_and_not_soft_edges(tmp_path):
    labels = np.zeros(SHAPE, np.uint8)
    labels[::6, ::7].flat[:255] = np.arange(1, 256)
    assert np.array_equal(read_seeds(save(tmp_path / "a.png", labels), SHAPE).labels, labels)


@pytest.mark.parametrize(
    "colours",
    [
        [RED, BLUE],
        [RED, GREEN, BLUE],
        [(255, 255, 207), (219, 0, 0)],
        [(255, 255, 0), RED, (0, 255, 0)],
        [(255, 128, 0), RED, (255, 0, 255)],
    ],
    ids=["two", "three", "pale", "sum", "near"],
)
@pytest.mark.parametrize(("suffix", "ground"), [(".png", "clear"), (".png", "black"), (".jpg", "black")])
@pytest.mark.parametrize(("edge", "width"), [("hard", 3), ("smooth", 3), ("smooth", 9), ("blurred", 7)])
def test_coloured_strokes_give_the_same_classes(tmp_path, colours, suffix, ground, edge, width):
    truth = layer(path := tmp_path / f"a{suffix}", colours, ground, edge, width)
    known = Legend(colours=dict(enumerate(colours, 1)))
    ids, run_colours = assign_colour_ids({"a": stroke_colours(path)}, known)
    assert run_colours == known.colours
    labels = read_seeds(path, SHAPE, ids["a"]).labels
    allowed = drawn(range(1, len(colours) + 1), width + 4)
    for key in known.colours:
        assert (labels[truth == key] == key).mean() > 0.4
        assert (allowed[labels == key] == key).mean() > 0.98


@pytest.mark.parametrize("ground", ["clear", "black", "white"])
def test_hard_strokes_come_back_exactly_even_in_two_shades(tmp_path, ground):
    truth = layer(path := tmp_path / "a.png", [RED, (128, 0, 0), BLUE], ground, width=1)
    seeds = read_seeds(path, SHAPE)
    by_colour = {colour: key for key, colour in seeds.colours.items()}
    assert np.array_equal(seeds.labels, np.array([0, *map(by_colour.get, [RED, (128, 0, 0), BLUE])])[truth])


def test_black_is_a_brush_on_a_transparent_layer(tmp_path):
    layer(path := tmp_path / "a.png", [(0, 0, 0), (255, 255, 255)], "clear", "smooth")
    assert set(read_seeds(path, SHAPE).colours.values()) == {(0, 0, 0), (255, 255, 255)}


def test_soft_grey_strokes_invent_no_class(tmp_path):
    layer(path := tmp_path / "a.png", [(255, 255, 255), (140, 140, 140)], edge="smooth")
    assert len(read_seeds(path, SHAPE).classes) == 2


def test_a_layer_that_was_shrunk_to_a_palette(tmp_path):
    truth = layer(path := tmp_path / "a.png", [RED, BLUE])
    with Image.open(path) as image:
        image.quantize(4).save(path)
    assert np.array_equal(read_seeds(path, SHAPE).labels, truth)


def test_a_brush_has_one_id_in_all_files(tmp_path):
    paths = {name: tmp_path / name for name in ("a.png", "b.jpg", "c.png", "d.jpg")}
    layer(paths["a.png"], [RED, BLUE], "clear", "smooth")
    layer(paths["b.jpg"], [BLUE, GREEN, RED], width=2)
    layer(paths["c.png"], [GREEN, BLUE], edge="blurred", width=3)
    layer(paths["d.jpg"], [GREEN, RED], edge="smooth", width=11)
    found = json.loads(json.dumps({name: stroke_colours(path) for name, path in paths.items()}))
    ids, colours = assign_colour_ids(found, Legend())
    assert (len(colours), colours[1], colours[3]) == (3, RED, BLUE)
    assert assign_colour_ids(dict(reversed(found.items())), Legend()) == (ids, colours)
    middle = [read_seeds(path, SHAPE, ids[name]).labels[46:54, 58:62].max() for name, path in paths.items()]
    assert middle == [1, 3, 2, 2]


@pytest.mark.parametrize("colours", [[RED, BLUE], [BLUE, RED]])
def test_of_two_colours_the_object_has_less_of_the_border(tmp_path, colours):
    layer(path := tmp_path / "a.png", colours)
    seeds = read_seeds(path, SHAPE)
    assert seeds.colours[seeds.object_id] == colours[0]
    assert read_seeds(path, SHAPE, object_id=3 - seeds.object_id).object_id == 3 - seeds.object_id


def test_strokes_painted_on_the_photo_itself_are_refused(tmp_path):
    photo = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)
    photo[drawn() > 0] = RED
    with pytest.raises(InputError, match=r"a\.png: this looks like a photo"):
        read_seeds(save(tmp_path / "a.png", photo), SHAPE)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (drawn(()), "no strokes"),
        (drawn((7,)), "only one class is marked: class 7"),
        (drawn()[:80], "120 x 80 pixels, but the photo's is 120 x 90"),
        (drawn().T, "sideways"),
        (drawn().astype(np.uint16) * 150, "300 is over the limit of 255"),
    ],
)
def test_unusable_strokes_are_named(tmp_path, labels, message):
    with pytest.raises(InputError, match=rf"a\.png: .*{message}"):
        read_seeds(save(tmp_path / "a.png", labels), SHAPE)


@pytest.mark.parametrize(
    ("ids", "wanted"), [((), (1, 2)), ((1,), (1, 2)), ((0, 2), (1, 2)), ((5,), (5, 2)), ((3, 4), (3, 4))]
)
def test_outside_a_box_is_background(tmp_path, ids, wanted):
    path = save(tmp_path / "a.png", drawn(ids)) if ids else None
    seeds = read_seeds(path, SHAPE, box=(30, 25, 90, 500))
    assert (seeds.box, seeds.object_id, seeds.classes) == ((30, 25, 90, 90), wanted[0], sorted(wanted))
    expected = np.full(SHAPE, wanted[1])
    expected[25:, 30:90] = drawn(ids)[25:, 30:90]
    assert np.array_equal(seeds.labels, expected)


@pytest.mark.parametrize(
    ("box", "message"), [((0, 0, 120, 90), "no background"), ((130, 0, 140, 9), "none of")]
)
def test_useless_boxes(box, message):
    with pytest.raises(InputError, match=message):
        read_seeds(None, SHAPE, box=box)


def test_trimaps(tmp_path):
    path = save(tmp_path / "a.png", np.array([[0, 64, 128, 255]], np.uint8))
    seeds = read_trimap(path, (1, 4))
    assert (seeds.labels.tolist(), seeds.box, seeds.kind) == ([[2, 2, 0, 1]], None, "trimap")
    with pytest.warns(InputWarning, match=r"a\.png.*--trimaps"):
        read_seeds(path, (1, 4))
    seeds = read_trimap(save(path, np.array([[0, 64, 64], [0, 128, 128]], np.uint8)), (2, 3))
    assert (seeds.box, seeds.classes) == ((1, 1, 3, 2), [1, 2])


@pytest.mark.parametrize(
    ("row", "message"), [([128, 128], "no background"), ([0, 0], "no object"), ([1, 2], "--seeds")]
)
def test_unusable_trimaps(tmp_path, row, message):
    with pytest.raises(InputError, match=rf"a\.png: .*{message}"):
        read_trimap(save(tmp_path / "a.png", np.array([row], np.uint8)), (1, 2))


@pytest.mark.parametrize(
    ("row", "kind", "wanted"),
    [
        ([0, 128, 255], "auto", [7, 0, 3]),
        ([0, 1, 1], "auto", [7, 3, 3]),
        ([0, 0, 0], "auto", [7, 7, 7]),
        ([0, 2, 5], "auto", [0, 2, 5]),
        ([0, 1, 1], "classes", [0, 1, 1]),
        ([0, 2, 5], "object", [7, 3, 3]),
    ],
)
def test_truth(tmp_path, row, kind, wanted):
    path = save(tmp_path / "a.png", np.array([row], np.uint8))
    assert read_truth(path, (1, 3), kind, 3, 7).tolist() == [wanted]


@pytest.mark.parametrize("form", ["1", "RGB", "P", "I;16", "jpeg", "cutout", "red"])
def test_an_object_mask_in_any_form(tmp_path, form):
    inside = drawn((255,), 15)
    image = Image.fromarray(inside)
    if form == "cutout":
        image = Image.fromarray(np.dstack([np.full((*SHAPE, 3), (9, 99, 40), np.uint8), inside]))
    elif form == "red":
        image = Image.fromarray(np.dstack([inside, 0 * inside, 0 * inside]))
    elif form != "jpeg":
        image = image.convert("RGB").quantize(2) if form == "P" else image.convert(form)
    image.save(path := tmp_path / ("a.jpg" if form == "jpeg" else "a.png"))
    assert np.array_equal(read_truth(path, SHAPE), np.where(inside, 1, 2))


def test_truth_in_the_classes_colours(tmp_path):
    numbers = layer(path := tmp_path / "a.png", [RED, BLUE])
    assert np.array_equal(read_truth(path, SHAPE, colours={4: RED, 9: BLUE}), np.array([0, 4, 9])[numbers])
    with pytest.raises(InputError, match="no class has the colour #0000ff"):
        read_truth(path, SHAPE, colours={4: RED, 9: GREEN})


def test_label_images_refuse_what_cannot_be_ids(tmp_path):
    for name, array, cause in [("a.jpg", drawn(), "JPEG"), ("a.tif", drawn() / np.float32(3), "fractions")]:
        with pytest.raises(InputError, match=cause):
            read_label_image(save(tmp_path / name, array))


def test_the_legend_comes_back(tmp_path):
    legend = Legend({1: "<b>é", 5: "=1+1"}, {5: RED}, {"007": (1, 2, 3, 4)})
    assert read_legend(tmp_path) == Legend()
    write_legend(tmp_path, legend)
    assert read_legend(tmp_path) == read_legend(save(tmp_path / "a.png", drawn())) == legend


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ('{"format": 4}', "update regionmetric"),
        ('{"box": {}}', "unknown key 'box'"),
        ('{"classes": {"256": {}}}', "1 to 255"),
        ('{"classes": {"1": {"colour": "red"}}}', "#ff8800"),
        ('{"boxes": {"a": [5, 5, 2, 9]}}', "x0 < x1"),
        ('{"boxes": {"a": [0, 0, NaN, 9]}}', "four numbers"),
    ],
)
def test_a_faulty_legend_is_named(tmp_path, text, message):
    (tmp_path / "legend.json").write_text(text)
    with pytest.raises(InputError, match=rf"legend\.json: .*{message}"):
        read_legend(tmp_path)


def test_ids_on_a_ground_of_255_leave_that_unmarked(tmp_path):
    labels = np.full((4, 6), 255, np.uint8)
    labels[0, :2] = 1, 2
    with pytest.warns(InputWarning, match="read as unmarked"):
        seeds = read_seeds(save(tmp_path / "a.png", labels), labels.shape)
    assert seeds.classes == [1, 2] and np.count_nonzero(seeds.labels) == 2
