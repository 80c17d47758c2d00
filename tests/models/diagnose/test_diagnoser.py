"""The model of diagnose from Python, and its agreement with the workflow."""

import numpy as np
import pytest
import tifffile
from matplotlib.figure import Figure
from PIL import Image

import regionmetric as rm
from regionmetric.errors import InputWarning
from regionmetric.files.tables.delimited import columns_bytes
from regionmetric.pipeline.diagnose.demo import generate
from tests.generated_cells import QUICK, cohort, write_cohort
from tests.mosaics import write_mosaic
from tests.workflow_runs import in_process, table

PHOTOS = [generate(number % 2, number, 192)[0] for number in range(12)]
LABELS = ["benign", "malignant"] * 4
GROUPS = [f"p{number // 2}" for number in range(8)]
SETTINGS = QUICK | {"cells.pixel_size": 0.5, "seed": 3}


@pytest.fixture(scope="module")
def model():
    return rm.Diagnoser(settings=SETTINGS).fit(PHOTOS[:8], LABELS, GROUPS)


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new")
    Image.fromarray(PHOTOS[9]).save(folder / "image.png")
    Image.fromarray(PHOTOS[0]).save(folder / "copy.png")
    write_mosaic(folder / "slide.svs", PHOTOS[8:], np.array([[0, -1, 1], [-1, 3, -1]]), 256, 0.5, 0)
    return folder


def test_python_and_the_workflow_learn_the_same_and_open_each_others_models(model, new, tmp_path):
    lines = ["image,label,group"]
    for number, (label, group) in enumerate(zip(LABELS, GROUPS, strict=True)):
        Image.fromarray(PHOTOS[number]).save(tmp_path / f"t{number}.png")
        lines.append(f"t{number}.png,{label},{group}")
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    in_process(
        {"job": "diagnose", "input": tmp_path / "sheet.csv", "folds": 2, "out": tmp_path / "run"} | SETTINGS
    )
    model.save(tmp_path / "model.h5")
    assert (tmp_path / "model.h5").read_bytes() == (tmp_path / "run/model.h5").read_bytes()

    out = tmp_path / "out"
    assert not in_process({"job": "predict", "model": tmp_path / "model.h5", "input": new, "out": out}).errors
    items = {row["id"]: row for row in table(out / "items.tsv")}
    assert [name for name, row in items.items() if row["seen_in_training"] == "1"] == ["copy"]
    for name, file in (("image", "image.png"), ("slide", "slide.svs")):
        for fitted in (model, rm.load(tmp_path / "run/model.h5")):
            diagnosis = fitted.predict(new / file)
            assert diagnosis.label == items[name]["predicted"] == "malignant"
            assert diagnosis.scores["malignant"] == pytest.approx(float(items[name]["score"]), rel=1e-5)
            assert columns_bytes(diagnosis.cells) == (out / f"cells/{name}.tsv").read_bytes()
    assert columns_bytes(diagnosis.tiles) == (out / "tiles/slide.tsv").read_bytes()


def test_the_pixel_size_of_the_training_images_is_not_taken_for_new_ones(model):
    doubled = np.asarray(Image.fromarray(PHOTOS[8]).resize((384, 384)))
    diagnosis = model.predict(rm.Picture.from_array(doubled, pixel_size=0.25))
    assert (diagnosis.label, diagnosis.warnings) == ("benign", ())
    assert "scale" in [warning.kind for warning in model.predict(doubled).warnings]


@pytest.mark.parametrize("convert", [lambda photo: photo * np.uint16(257), lambda photo: photo / 255])
def test_any_number_type_gives_the_same_scores(model, convert):
    assert model.predict(convert(PHOTOS[9])).scores == model.predict(PHOTOS[9]).scores


def test_a_model_keeps_the_white_of_its_training_images(tmp_path):
    deep = [photo * np.uint16(257) for photo in PHOTOS[:4]]
    rm.Diagnoser("pooled").fit(deep, [0, 1] * 2).save(tmp_path / "model.h5")
    tifffile.imwrite(tmp_path / "dark.tif", deep[0] // 16)
    assert rm.load(tmp_path / "model.h5").predict(tmp_path / "dark.tif").picture.rgb().max() <= 16


def test_glass_has_no_cells_and_no_scores(model):
    diagnosis = model.predict(np.full((60, 90, 3), 255, np.uint8))
    assert diagnosis.label == "no cells" and np.isnan(list(diagnosis.scores.values())).all()
    assert len(diagnosis.cells["x"]) == 0 and diagnosis.tiles is None
    assert diagnosis.plot(Figure().subplots()).get_title() == "no cells"


def test_a_plot_is_in_the_pictures_own_pixels(model, new):
    for file, size in (("image.png", (192, 192)), ("slide.svs", (768, 512))):
        ax = model.predict(new / file).plot(Figure().subplots())
        assert tuple(ax.images[0].get_extent()) == (0, *size, 0)
        assert [text.get_text() for text in ax.get_legend().get_texts()] == ["benign", "malignant"]


def test_learning_from_slides_finds_the_telling_tiles(tmp_path, monkeypatch):
    monkeypatch.setattr("regionmetric.models.diagnose.spec._SMALLEST_TO_LEARN", 0)
    slides = [tmp_path / f"s{number}.svs" for number in range(4)]
    for number, slide in enumerate(slides):
        grid = [[2 * number + number % 2, -1, 2 * number + 2, -1, (2 * number + 4) % 12]]
        write_mosaic(slide, PHOTOS, np.array(grid), 256, 0.5, number)
    with pytest.warns(UserWarning, match="will leave every slide undecided"):
        model = rm.Diagnoser("pooled").fit(slides, LABELS[:4])
    tiles = model.predict(slides[1]).tiles
    assert [tiles["predicted"][place] for place in np.argsort(tiles["x"])] == [
        "malignant",
        "benign",
        "benign",
    ]
    (tmp_path / "sheet.csv").write_text(
        "image,label\n" + "".join(f"s{n}.svs,{LABELS[n]}\n" for n in range(4))
    )
    out = tmp_path / "out"
    in_process(
        {"job": "diagnose", "input": tmp_path / "sheet.csv", "folds": 2, "methods": "pooled", "out": out}
    )
    model.save(tmp_path / "model.h5")
    assert (tmp_path / "model.h5").read_bytes() == (out / "model.h5").read_bytes()


def test_tables_of_cells_need_no_images(tmp_path):
    cases = cohort(each=3)
    files = sorted(write_cohort(tmp_path, cases).parent.glob("t*.csv"))
    model = rm.Diagnoser("pooled").fit([None] * 6, [case.label for case in cases], cells=files)
    diagnosis = model.predict(None, cells=files[-1])
    assert diagnosis.label == "malignant" and diagnosis.cells["predicted"] == ["malignant"] * 30
    assert len(diagnosis.plot(Figure().subplots()).collections[0].get_offsets()) == 30
    with pytest.raises(rm.InputError, match="have no `cells` file"):
        model.predict(PHOTOS[0])


def test_a_model_of_given_cells_warns_when_it_has_to_detect_them(tmp_path):
    files = [tmp_path / f"{number}.csv" for number in range(4)]
    for number, file in enumerate(files):
        np.savetxt(file, generate(number % 2, number, 192)[1], delimiter=",", header="x,y", comments="")
    model = rm.Diagnoser("pooled").fit(PHOTOS[:4], LABELS[:4], cells=files)
    with pytest.warns(InputWarning, match="detected instead"):
        model.predict(PHOTOS[9])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rm.Diagnoser("nime"), "no method 'nime'"),
        (lambda: rm.Diagnoser(features="sam2").fit(PHOTOS[:8], LABELS), "serve segment only"),
        (lambda: rm.Diagnoser(postive="a"), "diagnose.positive"),
        (lambda: rm.Diagnoser().predict(PHOTOS[0]), "call fit first"),
        (lambda: rm.Diagnoser().fit("a.png", LABELS), "must be a list"),
        (lambda: rm.Diagnoser().fit(PHOTOS, LABELS), "12 images, so labels"),
        (lambda: rm.Diagnoser().fit(PHOTOS[:8], LABELS, ["a"]), "8 images, so groups"),
        (lambda: rm.Diagnoser().fit(PHOTOS[:3], ["a", np.nan, None]), "at 1, 2 have no label"),
        (lambda: rm.Diagnoser().fit(PHOTOS[:2], ["a", "A"]), "different labels, not 1"),
        (lambda: rm.Diagnoser().fit([PHOTOS[0], np.full((9, 9), np.nan)] * 2, list("abab")), "NaN"),
        (lambda: rm.Diagnoser(rule="any").fit(PHOTOS[:6], list("abcabc")), "needs two labels"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(rm.InputError, match=message):
        call()
