"""The segment job from its files to its outputs."""

import re
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.marks.masks import mask_png
from regionmetric.models.segment.methods import nearest_seed
from regionmetric.models.warning import ResultWarning
from tests.scenes import draw_scene, write_scenes
from tests.workflow_runs import as_words, in_process, regionmetric, table

ODD = ["007", "7", "NA", "a {b}, c=d & é.v2", "<script>alert(1)", "=1+1"]


def test_bad_photos_fail_by_name_and_the_others_finish(tmp_path):
    config = write_scenes(tmp_path, [*ODD, "broken", "one", "small", "bare"], methods=["nime-ck", "lmca"])
    (tmp_path / "photos" / "broken.png").write_bytes(b"not a picture")
    (tmp_path / "seeds" / "one.png").write_bytes(mask_png(draw_scene(0)[1] == 1))
    (tmp_path / "seeds" / "small.png").write_bytes(mask_png(draw_scene(0, size=32)[1]))
    (tmp_path / "seeds" / "bare.png").unlink()
    out = tmp_path / "out {1} 'x'"
    done = regionmetric(*as_words(config), "-o", out, status=1)

    errors = [line for line in done.stderr.splitlines() if line.startswith("error")]
    assert len(errors) == 3
    assert "photo file broken.png" in errors[0]
    assert "seeds file one.png" in errors[1] and "class" in errors[1]
    assert "small.png" in errors[2] and "48" in errors[2] and "80" in errors[2]
    assert "bare" in done.stderr and "report.html" in done.stdout and "nime-ck" in done.stdout

    assert sorted(path.stem for path in (out / "masks").iterdir()) == sorted(ODD)
    status = {row["id"].lstrip("'"): row["status"] for row in table(out / "items.tsv")}
    assert status == dict.fromkeys(ODD, "done") | dict.fromkeys(["broken", "one", "small"], "failed") | {
        "bare": "no seeds"
    }
    assert "\n=1+1" not in (out / "items.tsv").read_text()
    page = (out / "report.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(\w*)', page)) == {"data"}
    scores = {(row["method"], row["fold"], row["metric"]): row["value"] for row in table(out / "metrics.tsv")}
    assert float(scores["nime-ck", "all", "iou"]) > 0.7 and scores["lmca", "all", "photos"] == "6"
    # The failures are remembered: nothing runs, and the status still says so.
    again = regionmetric(*as_words(config), "-o", out, status=1)
    assert "up to date" in again.stdout and "broken.png" in again.stderr


def test_the_outputs_of_a_photo(tmp_path):
    config, out = write_scenes(tmp_path, "a", methods=["nime-plus", "nime-ck"]), tmp_path / "out"
    photo, strokes, truth = draw_scene(0)
    (tmp_path / "seeds" / "a.png").write_bytes(mask_png(np.array([0, 2, 5])[strokes]))
    (tmp_path / "seeds" / "legend.json").write_text(
        '{"classes": {"2": {"name": "disc", "colour": "#123456"}}}'
    )
    assert not in_process(config | {"out": out}).errors

    image = Image.open(out / "masks" / "a.png")
    mask = np.array(image)
    assert image.mode == "P" and image.getpalette()[6:9] == [0x12, 0x34, 0x56] and set(mask.flat) == {2, 5}
    cutout = np.array(Image.open(out / "cutouts" / "a.png"))
    assert ((cutout[..., 3] == 255) == (mask == 2)).all() and (
        cutout[mask == 2, :3] == photo[mask == 2]
    ).all()
    assert (
        Image.open(out / "overlays" / "a.jpg").size
        == Image.open(out / "confidence" / "a.png").size
        == image.size
    )
    (disc,) = table(out / "objects.tsv")
    assert (disc["class"], disc["name"], int(disc["area"])) == ("2", "disc", (mask == 2).sum())
    assert float(disc["x"]) == pytest.approx(np.nonzero(mask == 2)[1].mean(), abs=1e-3)
    iou = ((mask == 2) & (truth > 0)).sum() / ((mask == 2) | (truth > 0)).sum()
    assert float(table(out / "items.tsv")[0]["iou"]) == pytest.approx(iou) and iou > 0.9
    results = store.read(out / "results.h5", "results")
    assert sum(results["photos"]["a"]["nime-ck"]["weights"].values()) == pytest.approx(1)
    assert len(results["inputs"]) == 4 and results["settings"]["seed"] == 0 and "numpy" in results["versions"]


def test_trimaps(tmp_path):
    config = write_scenes(tmp_path, "a")
    Image.fromarray(np.array([128, 255, 0], np.uint8)[draw_scene(0)[1]]).save(tmp_path / "seeds" / "a.png")
    config["trimaps"] = config.pop("seeds")
    in_process(config | {"out": tmp_path / "out"})
    assert set(np.array(Image.open(tmp_path / "out" / "masks" / "a.png")).flat) == {1, 2}
    assert float(table(tmp_path / "out" / "items.tsv")[0]["error_unknown"]) < 0.15


def test_a_sweep_shares_stages_and_chooses_on_other_photos(tmp_path):
    out = tmp_path / "out"
    config = write_scenes(tmp_path, "abcd", methods=["nime-dp", "nearest-seed"], folds=2, out=out)

    def records():
        return [
            len(list(out.glob(f"work/{stage}/records/*/*.h5")))
            for stage in ("features", "segment_kernels", "segment_fit")
        ]

    # Huge, square regions cannot follow the disc.
    config |= {"sweep.superpixels.count": [4, 200], "superpixels.compactness": 1000}
    in_process(config | {"sweep.nime.lambda": [0.1]})
    assert records() == [8, 8, 16]
    in_process(config | {"sweep.nime.lambda": [0.1, 0.5]})
    assert records() == [8, 8, 24]

    assert len(table(out / "sweep.tsv")) == 8
    results = store.read(out / "results.h5", "results")
    scores, folds = results["tables"]["photo_scores"], results["folds"][0]
    for row in table(out / "items.tsv")[::2]:
        elsewhere = (scores["method"] == "nime-dp") & [
            folds[photo] != folds[row["id"]] for photo in scores["id"]
        ]
        means = [scores["iou"][elsewhere & (scores["point"] == point)].mean() for point in range(4)]
        assert int(row["point"]) == np.argmax(means) >= 2
    assert "Score against superpixels.count" in (out / "report.html").read_text()


def test_refusals_name_the_cause(tmp_path):
    config = write_scenes(tmp_path, "a") | {"out": tmp_path / "out"}
    (tmp_path / "empty").mkdir()
    for change, cause in (
        ({"methods": "nime-kc"}, "no method 'nime-kc'.*nearest"),
        ({"seeds": tmp_path / "empty"}, "empty: no file has the name of a photo"),
        ({"truth": tmp_path / "empty"}, "empty: no file has the name of a photo"),
        ({"input": tmp_path / "gone"}, "gone: there is no such"),
        ({"out": tmp_path / "photos"}, "outputs would be taken for inputs"),
    ):
        with pytest.raises(InputError, match=cause):
            in_process(config | change)
    assert [path.name for path in (tmp_path / "photos").iterdir()] == ["a.png"]
    (tmp_path / "mine.yaml").write_text("superpixel:\n  count: 500\n")
    message = regionmetric("run", tmp_path / "mine.yaml", "-o", tmp_path / "out", status=2).stderr
    assert "mine.yaml: unknown setting 'superpixel.count'" in message and "'superpixels.count'" in message


def test_a_name_that_is_not_utf8_and_a_photo_wider_than_jpeg_allows(tmp_path):
    config, out = write_scenes(tmp_path, ["caf\udce9"]), tmp_path / "out"
    strokes = np.zeros((3, 66_000), np.uint8)
    strokes[0, 0], strokes[-1, -1] = 1, 2
    Image.fromarray(strokes * 100).save(tmp_path / "photos" / "wide.png")
    Image.fromarray(strokes).save(tmp_path / "seeds" / "wide.png")
    assert not in_process(config | {"out": out}).errors
    assert sorted(path.stem for path in (out / "overlays").iterdir()) == ["caf\udce9", "wide"]
    assert [row["id"] for row in table(out / "items.tsv")] == ["caf\\udce9", "wide"]


def test_the_cutout_comes_from_the_page_that_a_sweep_chose(tmp_path):
    config, out = write_scenes(tmp_path, "ab", methods=["nime-dp"]), tmp_path / "out"
    for path in sorted((tmp_path / "photos").iterdir()):
        photo = np.array(Image.open(path))
        tifffile.imwrite(path.with_suffix(".tif"), np.stack([np.zeros_like(photo), photo]))
        path.unlink()
    assert not in_process(config | {"out": out, "sweep.photos.page": [0, 1]}).errors
    cutout = np.array(Image.open(out / "cutouts" / "b.png"))
    kept = cutout[..., 3] > 0
    assert kept.any() and np.array_equal(cutout[kept, :3], photo[kept])


def test_truth_that_may_be_misread_gives_a_warning(tmp_path):
    config = write_scenes(tmp_path, methods=["nearest-seed"], out=tmp_path / "out")
    _, strokes, truth = draw_scene(0)
    strokes[-3, 3:30] = 7
    (tmp_path / "seeds" / "a.png").write_bytes(mask_png(strokes))
    Image.fromarray(truth.clip(0, 200)).save(tmp_path / "truth" / "b.png")
    warned = dict(in_process(config).warnings)
    assert list(warned) == ["a", "b"]
    assert "segment.object" in warned["a"] and "segment.truth=object" in warned["b"]


def test_truth_that_contradicts_the_strokes_gives_a_warning(tmp_path):
    config = write_scenes(tmp_path, "ab", methods=["nearest-seed"])
    Image.fromarray(255 - np.array(Image.open(tmp_path / "truth/a.png"))).save(tmp_path / "truth/a.png")
    ((item, text),) = in_process(config | {"out": tmp_path / "out"}).warnings
    assert item == "a" and "may be swapped" in text


def test_a_methods_warning_reaches_the_table_the_terminal_and_the_report(tmp_path, monkeypatch):
    segment = nearest_seed.segment

    def warned_of_a(scene, seeds, settings):
        result = segment(scene, seeds, settings)
        is_a = np.array_equal(scene.photo, draw_scene(0)[0])
        return (
            replace(result, warnings=(ResultWarning("exposure", "It is <far> too dark."),))
            if is_a
            else result
        )

    monkeypatch.setattr(nearest_seed, "segment", warned_of_a)
    summary = in_process(write_scenes(tmp_path, "ab", methods=["nearest-seed"], out=tmp_path / "out"))
    assert [row["warning"] for row in table(tmp_path / "out" / "items.tsv")] == ["It is <far> too dark", ""]
    assert [tuple(note) for note in summary.warnings] == [("a", "It is <far> too dark.")]
    report = (tmp_path / "out" / "report.html").read_text()
    assert "1 picture has a warning" in report and '"doubt">It is &lt;far&gt; too dark<' in report
