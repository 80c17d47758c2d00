"""Whole slides through predict and training."""

import json
import re

import imagecodecs
import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image, ImageDraw
from scipy.spatial.distance import cdist, pdist

from regionmetric.files.marks.masks import mask_png
from regionmetric.files.pictures.photos import open_picture
from regionmetric.models.diagnose.slide_call import slide_scores
from regionmetric.picture.slide import Slide
from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.settings.photos import PhotoSettings
from tests.generated_cells import QUICK
from tests.mosaics import GLASS, write_mosaic
from tests.scenes import read_photo
from tests.workflow.test_other_labs import SIDE, centres, tile, trained_once, write_sheet
from tests.workflow_runs import fresh_outputs, in_process, outputs, planned, regionmetric, table

IMAGES = [np.array(tile(number)) for number in range(20, 36)]
CLASSES = ["benign", "malignant"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained_once(tmp_path_factory.getbasetemp()) / "model.h5"


def mosaic(path, grid, seed=0):
    return write_mosaic(path, IMAGES, np.array(grid), 256, 0.5, seed)


def write_pyramid(path, pixels, pixel_size=0.5, **options):
    """A slide as Aperio's scanners write it. Another small pyramid would be a picture."""
    tiles = {"tile": (128, 128), "compression": "zlib", "metadata": None}
    with tifffile.TiffWriter(path) as file:
        file.write(pixels, description=f"Aperio Image Library|MPP = {pixel_size}", **tiles, **options)
        file.write(pixels[::16, ::16], metadata=None)
        file.write(np.array(Image.fromarray(pixels).reduce(2)), **tiles)


def annotations(path, *named):
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shapely.box(x, y, x + width, y + height)),
            "properties": {"objectType": "annotation", "classification": {"name": name}},
        }
        for name, (x, y, width, height) in named
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def test_each_piece_of_tissue_gets_its_call_in_its_place(model, tmp_path):
    grid = np.full((12, 12), -1)
    grid[0, :3], grid[11, 9:] = (0, 1, 2), (3, 4, 5)
    (tmp_path / "in").mkdir()
    laid, out = mosaic(tmp_path / "in/slide.svs", grid), tmp_path / "out"
    tile(21).save(tmp_path / "in/plain.png")
    done = regionmetric("predict", model, tmp_path / "in", "-o", out)
    assert (
        "diagnose tiles: 6 computed" in done.stderr and len(list(out.glob("work/diagnose_tiles/*.tsv"))) == 2
    )
    tiles = table(out / "tiles/slide.tsv")
    assert list(tiles[0]) == ["x", "y", "width", "height", "predicted", "score", "warning"]
    regions = json.loads((out / "regions/slide.geojson").read_text())["features"]
    heat = Image.open(out / "heatmaps/slide.jpg")
    for (number, box), row in zip(laid, sorted(tiles, key=lambda row: int(row["x"])), strict=True):
        assert [int(row[key]) for key in ("x", "y", "width", "height")] == pytest.approx(box, abs=32)
        middle = np.add(box[:2], SIDE / 2)
        (region,) = [
            one for one in regions if shapely.contains_xy(shapely.geometry.shape(one["geometry"]), *middle)
        ]
        assert row["predicted"] == region["properties"]["classification"]["name"] == CLASSES[number % 2]
        red, _, blue = heat.getpixel(tuple(((middle + 30) * heat.width / 3072).astype(int).tolist()))
        assert (red > blue) == number % 2
    true = np.concatenate([generate(n % 2, n + 20, SIDE)[1] + box[:2] for n, box in laid])
    found = centres(out / "cells/slide.tsv")
    assert (cdist(true, found).min(axis=1) < 2.5).mean() > 0.9 and len(found) < 1.1 * len(true)
    assert len(json.loads((out / "cells/slide.geojson").read_text())["features"]) == len(found)
    plain, slide = table(out / "items.tsv")
    assert (plain["predicted"], plain["tiles"], slide["predicted"]) == ("malignant", "", "malignant")
    assert float(slide["positive_area_mm2"]) == pytest.approx(3 * (SIDE * 0.5e-3) ** 2, rel=0.2)
    assert "Among the most suspicious" in (out / "report.html").read_text()

    # A large output is kept beside its record, and heals like one.
    before = (out / "cells/slide.tsv").read_bytes()
    (out / "cells/slide.tsv").unlink()
    for path in out.glob("work/diagnose_join/records/*/*.????????"):
        path.write_bytes(b"damaged")
    config = {"job": "predict", "model": model, "input": tmp_path / "in", "out": out}
    in_process(config)
    assert (out / "cells/slide.tsv").read_bytes() == before
    other = write_sheet(tmp_path, 4) | {"methods": "pooled", "out": tmp_path / "other"}
    in_process(other)
    stale = {batch.stage for batch in planned(config | {"model": other["out"] / "model.h5"}).stale()}
    assert "diagnose_predict" in stale and "diagnose_tiles" not in stale


@pytest.mark.parametrize("zoom", [1, 2])
def test_cells_on_borders_count_once_and_ink_is_skipped(model, tmp_path, zoom):
    photo, true, _ = generate(0, 1, 600)
    slide = Image.new("RGB", (900, 700), GLASS)
    slide.paste(Image.fromarray(photo), (40, 50))
    ImageDraw.Draw(slide).line([760, 0, 800, 700], (30, 50, 190), 60)
    write_pyramid(tmp_path / "a.tif", np.array(slide.resize((900 * zoom, 700 * zoom))), 0.5 / zoom)
    in_process({"job": "predict", "model": model, "input": tmp_path / "a.tif", "out": tmp_path / "out"})
    tiles, found = table(tmp_path / "out/tiles/a.tsv"), centres(tmp_path / "out/cells/a.tsv") / zoom
    assert len(tiles) == 9 and {row["predicted"] for row in tiles} == {"benign"}
    assert pdist(found).min() > 5 and found[:, 0].max() < 650
    assert (cdist(true + np.array([40, 50]), found).min(axis=1) < 2.5).mean() > 0.97


def test_a_slide_gives_the_same_files_however_finely_it_is_cut(model, tmp_path, monkeypatch):
    slide = Image.new("RGB", (700, 700), GLASS)
    slide.paste(Image.fromarray(generate(0, 1, 600)[0]), (40, 50))
    write_pyramid(tmp_path / "a.tif", np.array(slide), 0.5)
    config = {"job": "predict", "model": model, "input": tmp_path / "a.tif"}
    in_process(config | {"out": tmp_path / "whole"})
    monkeypatch.setattr("regionmetric.pipeline.diagnose.cell_plan._PART_PIXELS", 1)
    in_process(config | {"out": tmp_path / "cut"})
    for stage in ("diagnose_score", "diagnose_rows"):
        counts = [len(list(tmp_path.glob(f"{out}/work/{stage}/records/*/*.h5"))) for out in ("whole", "cut")]
        assert counts == [1, 3]
    for name in ("cells/a.tsv", "cells/a.geojson", "tiles/a.tsv", "items.tsv"):
        assert (tmp_path / "cut" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_a_damaged_tile_is_named_and_glass_gets_no_call(model, tmp_path):
    (tmp_path / "in").mkdir()
    mosaic(tmp_path / "in/glass.svs", [[-1, -1]])
    mosaic(path := tmp_path / "in/torn.svs", [[0, -1, 2, -1, 4]])
    with tifffile.TiffFile(path) as file:
        offset = file.pages[0].dataoffsets[2]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(600))
    summary = in_process(
        {"job": "predict", "model": model, "input": tmp_path / "in", "out": tmp_path / "out"}
    )
    glass, torn = table(tmp_path / "out/items.tsv")
    assert glass["predicted"] == "no cells" and "no tissue" in glass["warning"]
    assert torn["predicted"] == "undecided" and "damaged: not read (in 1 of the 3 tiles)" in torn["warning"]
    assert any("the window at x = 5" in text for _, text in summary.warnings)


@pytest.mark.parametrize("drawn", [False, True])
@pytest.mark.slow
def test_learning_from_slides_with_a_small_malignant_part(tmp_path, drawn, monkeypatch):
    monkeypatch.setattr("regionmetric.models.diagnose.spec._SMALLEST_TO_LEARN", 0)
    lines = ["image,label,regions"]
    for number in range(6):
        grid = np.random.default_rng(number).permutation(8)[:6] * 2
        grid[0] += number % 2
        spaced = np.column_stack([grid, [-1] * 6]).reshape(1, -1)
        laid = mosaic(tmp_path / f"s{number}.svs", spaced, number)
        annotations(
            tmp_path / f"s{number}.geojson", *((("Stroma", "Tumor")[n % 2], box) for n, box in laid[:2])
        )
        lines.append(f"s{number}.svs,{CLASSES[number % 2]},{f's{number}.geojson' * drawn}")
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    out = tmp_path / "out"
    assert not in_process(
        {"job": "diagnose", "input": tmp_path / "sheet.csv", "folds": 3, "out": out, **QUICK}
    ).errors
    slides = [
        sorted(table(out / f"tiles/s{number}.tsv"), key=lambda row: int(row["x"])) for number in range(6)
    ]
    called = np.array([[row["predicted"] == "malignant" for row in tiles] for tiles in slides])
    assert called[1::2, 0].all() and called.sum() == 3

    (tmp_path / "new.csv").write_text("image,regions\ns1.svs,s1.geojson")
    in_process(
        {"job": "predict", "model": out / "model.h5", "input": tmp_path / "new.csv", "out": tmp_path / "new"}
    )
    assert len(table(tmp_path / "new/tiles/s1.tsv")) == 2


def test_an_undecided_slide_is_named_everywhere_and_counts_as_wrong(model, tmp_path):
    """The malignant piece of the first slide is enlarged, so that its tiles get the warning `scale`."""
    for name, zoom in (("large", 2), ("plain", 1)):
        slide = Image.new("RGB", (1500, 900), GLASS)
        for place in range(6):
            slide.paste(Image.fromarray(IMAGES[2 * place]), (20 + 245 * place, 20))
        slide.paste(Image.fromarray(IMAGES[1]).resize((SIDE * zoom,) * 2), (40, 400))
        write_pyramid(tmp_path / f"{name}.tif", np.array(slide))
    (tmp_path / "sheet.csv").write_text("image,label\nlarge.tif,malignant\nplain.tif,malignant\n")
    out = tmp_path / "out"
    summary = in_process({"job": "predict", "model": model, "input": tmp_path / "sheet.csv", "out": out})
    for name in ("items.tsv", "predictions.tsv"):
        large, plain = table(out / name)
        assert (large["predicted"], large["score"], plain["predicted"]) == ("undecided", "", "malignant")
        assert re.match(r"undecided: the call depends on tiles with a warning.*scale in", large["warning"])
    scores = summary.scores["nime-plus"]
    assert (scores["undecided"], scores["accuracy"], scores["sensitivity"]) == (1, 0.5, 0.5)
    assert "1 slide is undecided" in (out / "report.html").read_text()


def test_fat_and_a_pen_mark_do_not_make_a_slide_malignant(model, tmp_path):
    slide = Image.new("RGB", (1500, 600), GLASS)
    for place in range(6):
        slide.paste(Image.fromarray(IMAGES[2 * place]), (20 + 245 * place, 20))
    slide.paste(Image.fromarray(IMAGES[12]), (20, 300))
    draw = ImageDraw.Draw(slide)
    for left in range(30, 220, 30):
        draw.line([left, 300, left, 300 + SIDE], (30, 150, 60), 3)
    for x, y in np.ndindex(4, 4):
        draw.ellipse([270 + 50 * x, 25 + 50 * y, 310 + 50 * x, 65 + 50 * y], GLASS)
    write_pyramid(tmp_path / "a.tif", np.array(slide))
    out = tmp_path / "out"
    in_process({"job": "predict", "model": model, "input": tmp_path / "a.tif", "out": out})
    (item,) = table(out / "items.tsv")
    assert (item["predicted"], float(item["positive_area_mm2"])) == ("benign", 0)
    (marked,) = [row for row in table(out / "tiles/a.tsv") if int(row["y"]) > 250]
    assert (marked["predicted"], marked["score"]) == ("undecided", "") and marked["warning"]
    cells = [row for row in table(out / "cells/a.tsv") if float(row["y"]) > 280]
    assert {(row["predicted"], row["score"]) for row in cells} == {("undecided", "")}
    for region in json.loads((out / "regions/a.geojson").read_text())["features"]:
        assert shapely.geometry.shape(region["geometry"]).bounds[3] < 290
    heat = Image.open(out / "heatmaps/a.jpg")
    pixel = heat.getpixel((round(135 * heat.width / 1500), round(400 * heat.width / 1500)))
    assert np.ptp(pixel) < 15 and max(pixel) < 160


def test_regions_that_hold_nothing_get_their_true_reason(model, tmp_path):
    slide = Image.new("RGB", (900, 700), GLASS)
    slide.paste(Image.fromarray(IMAGES[0]), (0, 0))
    regions = {
        "outside the image": ("Region*", (5000, 9000, 200, 200)),
        "the class Ignore*": ("Ignore*", (0, 0, 200, 200)),
        "no cell lies within": ("Region*", (600, 400, 200, 200)),
    }
    lines = ["image,regions"]
    for number, region in enumerate(regions.values()):
        annotations(tmp_path / f"{number}.geojson", region)
        write_pyramid(tmp_path / f"{number}-slide.tif", np.array(slide))
        slide.save(tmp_path / f"{number}-plain.png")
        lines += [f"{number}-slide.tif,{number}.geojson", f"{number}-plain.png,{number}.geojson"]
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    in_process({"job": "predict", "model": model, "input": tmp_path / "sheet.csv", "out": tmp_path / "out"})
    items = table(tmp_path / "out/items.tsv")
    assert len(items) == 6
    for item in items:
        assert item["predicted"] == "no cells" and list(regions)[int(item["id"][0])] in item["warning"]


def test_training_names_regions_that_teach_nothing(tmp_path):
    annotations(tmp_path / "off.geojson", ("Tumor", (5000, 0, 200, 200)))
    annotations(tmp_path / "ignored.geojson", ("Ignore*", (0, 0, 200, 200)))
    lines = ["image,label,regions"]
    for number, regions in enumerate(["ignored.geojson", "off.geojson", "", "", "", ""]):
        Image.fromarray(IMAGES[number]).save(tmp_path / f"t{number}.png")
        lines.append(f"t{number}.png,{CLASSES[number % 2]},{regions}")
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    config = {"job": "diagnose", "input": tmp_path / "sheet.csv", "folds": 2, "methods": ["pooled"]}
    warnings = " ".join(text for _, text in in_process(config | {"out": tmp_path / "out"}).warnings)
    assert "nothing is learned from t0, since every region has the class Ignore*" in warnings
    assert "nothing is learned from t1, since the regions lie outside the image" in warnings


def test_a_stopped_slide_carries_on_and_a_finished_one_is_not_read(model, tmp_path, monkeypatch):
    grid = np.full((12, 12), -1)
    grid[0, 0], grid[0, 11], grid[11, 11] = 0, 1, 2
    mosaic(tmp_path / "a.svs", grid)
    config = {"job": "predict", "model": model, "input": tmp_path / "a.svs", "out": tmp_path / "out"}
    expected, cut, read = fresh_outputs(config), Slide.cut, []

    def counted(slide, box, step, margin=0):
        read.extend([box] * bool(margin))
        if len(read) == 2 and margin:
            raise KeyboardInterrupt
        return cut(slide, box, step, margin)

    monkeypatch.setattr(Slide, "cut", counted)
    with pytest.raises(KeyboardInterrupt):
        in_process(config)
    in_process(config)
    assert len(read) == 4 and read.count(read[0]) == 1
    assert outputs(tmp_path / "out") == expected
    monkeypatch.setattr(Slide, "__init__", None)
    monkeypatch.setattr(tifffile.TiffFile, "__init__", None)
    assert not planned(config).stale()


def test_a_slide_past_the_limit_is_refused_from_its_header(model, tmp_path):
    mosaic(path := tmp_path / "huge.svs", [[0]])
    with tifffile.TiffFile(path, mode="r+") as file:
        for name in ("ImageWidth", "ImageLength"):
            file.pages[0].tags[name].overwrite(300_000)
    summary = in_process({"job": "predict", "model": model, "input": path, "out": tmp_path / "out"})
    ((_, text),) = summary.errors
    assert "huge.svs" in text and "limit" in text


def test_how_tiles_become_a_call():
    boxes = np.array([(100 * x, 100 * y, 100, 100) for x in range(40) for y in range(25)], float)

    def call(positive):
        leads = np.where(np.isin(np.arange(1000), positive), 3.0, -2.0)
        return slide_scores(np.column_stack([-leads, leads]), boxes, np.zeros(1000, bool), CLASSES)[1]

    assert call([500]) == call(range(0, 1000, 52)) == -2
    assert call([510, 511, 535, 536]) == call(range(0, 1000, 18)) == 3


@pytest.mark.parametrize(
    ("count", "lead", "expected"), [(4, 3, 3 - np.log(4)), (20, 2, 2 - np.log(20)), (21, 9, -2)]
)
def test_one_tile_of_a_few_needs_odds_beyond_their_number(count, lead, expected):
    boxes, leads = (
        np.array([(300.0 * x, 0, 100, 100) for x in range(count)]),
        np.r_[lead, [-2.0] * (count - 1)],
    )
    scores = slide_scores(np.column_stack([-leads, leads]), boxes, np.zeros(count, bool), CLASSES)
    assert scores[1] == pytest.approx(expected)


def test_dim_and_tinted_glass_is_no_tissue(model, tmp_path):
    slide = Image.new("RGB", (900, 700), GLASS)
    slide.paste(Image.fromarray(IMAGES[0]), (40, 50))
    (tmp_path / "in").mkdir()
    for name, light in {"dim": (0.86, 0.83, 0.88), "pink": (0.97, 0.9, 0.96), "white": 1}.items():
        pixels = (np.array(slide) * np.array(light)).astype(np.uint8)
        pixels[500:] = 255
        write_pyramid(tmp_path / f"in/{name}.tif", pixels)
    write_pyramid(tmp_path / "in/without.tif", IMAGES[0])
    in_process({"job": "predict", "model": model, "input": tmp_path / "in", "out": tmp_path / "out"})
    areas = [float(row["tissue_area_mm2"]) for row in table(tmp_path / "out/items.tsv")]
    assert areas == pytest.approx([(SIDE * 0.5e-3) ** 2] * 4, rel=0.2)


def test_aperios_jpeg_2000_in_ycbcr(tmp_path):
    stored = np.array(Image.fromarray(IMAGES[0]).convert("YCbCr"))
    chunk = imagecodecs.jpeg2k_encode(stored, codecformat="j2k", mct=False)
    options = {"compression": 33003, "photometric": "rgb", "tile": (SIDE, SIDE), "metadata": None}
    tifffile.imwrite(tmp_path / "a.svs", iter([chunk]), shape=stored.shape, dtype="u1", **options)
    assert np.abs(read_photo(tmp_path / "a.svs").astype(int) - IMAGES[0]).max() <= 3


def test_openslide_gives_the_same_windows(tmp_path):
    pytest.importorskip("openslide")
    mosaic(tmp_path / "a.svs", [[0, 1], [2, -1]])
    (tmp_path / "a.ndpi").write_bytes((tmp_path / "a.svs").read_bytes())
    for level, window in ((0, np.s_[100:400, 30:300]), (1, np.s_[10:100, 20:90])):
        ours, theirs = (
            open_picture(tmp_path / f"a.{end}", PhotoSettings(level=level)) for end in ("svs", "ndpi")
        )
        assert (ours.levels, ours.pixel_size) == (theirs.levels, theirs.pixel_size)
        assert np.abs(ours.read(0, window).astype(int) - theirs.read(0, window)).max() <= 2


def test_a_segment_model_writes_a_pyramid_without_seams(tmp_path, monkeypatch):
    monkeypatch.setattr("regionmetric.models.segment.slides.SIDE", 256)
    photo, points, _ = generate(0.5, 1, 500)
    nuclei = cdist(np.argwhere(np.ones((500, 500)))[:, ::-1] + 0.5, points).min(axis=1).reshape(500, 500)
    slide, strokes = np.full((700, 1300, 3), GLASS, np.uint8), np.zeros((700, 1300), np.uint8)
    slide[20:520, 30:530], strokes[20:520, 30:530], strokes[600:605] = (
        photo,
        (nuclei < 2) + 2 * (nuclei > 12),
        2,
    )
    Image.fromarray(slide).save(tmp_path / "a.png")
    (tmp_path / "strokes.png").write_bytes(mask_png(strokes))
    config = {"input": tmp_path / "a.png", "seeds": tmp_path / "strokes.png", "segment.model": True}
    in_process(config | {"out": tmp_path / "out"})
    write_pyramid(tmp_path / "s.tif", slide)
    config = {"job": "predict", "model": tmp_path / "out/model.h5", "input": tmp_path / "s.tif"}
    assert not in_process(config | {"out": tmp_path / "said"}).errors
    assert len(list(tmp_path.glob("said/work/segment_window/records/*/*.h5"))) == 9 + 1
    with tifffile.TiffFile(tmp_path / "said/masks/s.tif") as file:
        full, small = (level.asarray() for level in file.series[0].levels)
        assert file.is_ome and np.array_equal(small, full[::4, ::4])
    whole = np.array(Image.open(tmp_path / "out/masks/a.png"))
    assert ((full == 1) & (whole == 1)).sum() / ((full == 1) | (whole == 1)).sum() > 0.9
    assert int(table(tmp_path / "said/items.tsv")[0]["area"]) == (full == 1).sum()
