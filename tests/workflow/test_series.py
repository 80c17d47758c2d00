"""A time series that is cut into spans gives what it gives in one piece."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import regionmetric
from regionmetric.errors import InputError
from regionmetric.files.marks.legend import Legend, write_legend
from regionmetric.picture import spans
from regionmetric.picture.picture import Picture
from tests.blobs import glowing
from tests.workflow.test_segment_counts import nuclei, write
from tests.workflow_runs import outputs, recomputed, table

COUNTS = [0, 0, 4, 9, 3, 7, 5]


def series(folder, truth):
    """The settings of a run on seven frames, of which the fourth is painted and the last two are blinded."""
    objects = np.stack([nuclei(count) for count in COUNTS])
    pixels = np.stack([glowing(ids, seed, 1)[..., 0] for seed, ids in enumerate(objects)])
    pixels[5:] = np.random.default_rng(0).integers(0, 2, pixels[5:].shape) * pixels.max()
    strokes = np.zeros(objects.shape, np.uint8)
    strokes[3] = ndimage.binary_erosion(nuclei(3), iterations=2)
    strokes[3, [2, 27, 53, 77]] = 2
    class_ids = np.where(objects > 0, 1, 2)
    class_ids[:2] = 0
    stacks = {"images": pixels, "seeds": strokes}
    stacks["truth"] = {"ids": objects, "classes": class_ids}[truth].astype(np.uint8)
    for name, stack in stacks.items():
        write(folder / name / "film.tif", stack, "TYX")
    return {
        "job": "segment",
        "input": folder / "images",
        "seeds": folder / "seeds",
        "truth": folder / "truth",
    }


def in_spans_and_whole(config, folder, monkeypatch):
    """The units that the run in spans computed. Its files must be those of the run in one piece."""
    recomputed(config | {"out": folder / "whole"})
    with monkeypatch.context() as patch:
        patch.setattr(spans, "_PIXELS", 1)
        patch.setattr(spans, "_FEWEST_PLANES", 2)
        computed = recomputed(config | {"out": folder / "spans"})
    whole, cut = outputs(folder / "whole"), outputs(folder / "spans")
    assert whole.keys() == cut.keys()
    assert [name for name in whole if whole[name] != cut[name]] == []
    return computed


@pytest.mark.parametrize(("truth", "model"), [("ids", True), ("classes", False)])
def test_spans_change_no_output(tmp_path, monkeypatch, truth, model):
    config = series(tmp_path, truth) | {"segment.split": True, "segment.model": model}
    computed = in_spans_and_whole(config, tmp_path, monkeypatch)
    assert len(computed["segment_apply"]) == len(computed["segment_split"]) == 4
    out = tmp_path / "spans"
    assert [int(row["count"]) for row in table(out / "frames.tsv")][2:4] == COUNTS[2:4]
    if model:
        result = regionmetric.load(out / "model.h5").predict(
            tmp_path / "images" / "film.tif", tmp_path / "seeds" / "film.tif"
        )
        assert (tifffile.imread(out / "objects" / "film.tif") == result.objects).all()
        measuring = {"job": "measure", "input": config["input"]}
        for objects in (out / "model.h5", config["truth"]):
            in_spans_and_whole(measuring | {"objects": objects}, tmp_path / f"by-{objects.stem}", monkeypatch)


def test_spans_cover_a_series_and_depend_on_its_shape():
    assert spans.spans_of(160, 1, (1024, 1024)) == [(first, first + 8) for first in range(0, 160, 8)]
    assert spans.spans_of(3, 60, (1024, 1024)) == [(0, 1), (1, 2), (2, 3)]
    assert spans.spans_of(100, 1, (64, 64)) == [(0, 100)]


def test_a_volume_past_the_limit_is_refused_unread():
    def picture(times, depth):
        return Picture((2048, 2048), ("grey",), np.uint16, None, times, depth)

    picture(1000, 50).check_size()
    with pytest.raises(InputError, match="2048 x 2048 x 200 pixels is over the limit"):
        picture(1, 200).check_size()


def test_a_small_box_serves_each_span(tmp_path, monkeypatch):
    frame = glowing(nuclei(9), 0, 1)[..., 0]
    write(tmp_path / "images" / "film.tif", np.stack([frame] * 4), "TYX")
    rows, columns = ndimage.find_objects(nuclei(9))[4]
    box = columns.start - 3, rows.start - 3, columns.stop + 3, rows.stop + 3
    write_legend(tmp_path / "seeds", Legend(boxes={"film": box}))
    config = {"job": "segment", "input": tmp_path / "images", "seeds": tmp_path / "seeds"}
    in_spans_and_whole(config | {"segment.split": True}, tmp_path, monkeypatch)
    assert [int(row["count"]) for row in table(tmp_path / "spans" / "frames.tsv")] == [9] * 4
