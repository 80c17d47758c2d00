"""One model across photos, `predict`, and sequences of frames."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.marks.masks import mask_png
from regionmetric.files.migrate.model import read_model
from regionmetric.pipeline.planning import build
from tests.frames import draw_frame, iou
from tests.scenes import draw_scene, write_scene, write_scenes
from tests.workflow_runs import in_process, table

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1" / "segment-model.h5"
MODEL = {"segment.model": True, "methods": ["nime-plus"]}


def mask_of(out, name):
    return np.asarray(Image.open(Path(out) / "masks" / f"{name}.png"))


def write_frames(folder, strokes, count=12, **settings):
    """Frames f0, f1 ... f11, with label images for the frames in `strokes`."""
    for part in ("frames", "seeds"):
        (folder / part).mkdir(exist_ok=True)
    for time in range(count):
        Image.fromarray(draw_frame(time)[0]).save(folder / "frames" / f"f{time}.png")
    for time, labels in strokes.items():
        (folder / "seeds" / f"f{time}.png").write_bytes(mask_png(labels))
    config = {"job": "segment", "input": str(folder / "frames"), "seeds": str(folder / "seeds")}
    return config | {"superpixels.count": 150, "segment.sequence": True} | settings


def upper_strokes(time):
    labels = np.zeros((80, 96), np.uint8)
    labels[20, 14 + 4 * time : 26 + 4 * time] = 1
    labels[40, 4:-4] = labels[60, 4:-4] = 2
    return labels


def test_a_model_segments_the_unpainted_photos_and_predict_agrees(tmp_path):
    config = write_scenes(tmp_path, "abcd", **MODEL)
    # No photo has both classes; only together are they enough.
    for seed, (name, key) in enumerate([("a", 1), ("b", 2)]):
        strokes = draw_scene(seed)[1]
        (tmp_path / "seeds" / f"{name}.png").write_bytes(mask_png(strokes * (strokes == key)))
    for name in "cd":
        (tmp_path / "seeds" / f"{name}.png").unlink()
    assert not in_process(config | {"out": tmp_path / "out"}).errors
    rows = table(tmp_path / "out" / "items.tsv")
    assert [row["id"] for row in rows] == list("abcd") and min(float(row["iou"]) for row in rows) > 0.88

    write_scene(tmp_path / "new", "same as d", 3)
    write_scene(tmp_path / "new", "unseen", 9)
    predict = {"job": "predict", "model": tmp_path / "out" / "model.h5", "input": tmp_path / "new" / "photos"}
    assert not in_process(predict | {"out": tmp_path / "again"}).errors
    assert np.array_equal(mask_of(tmp_path / "again", "same as d"), mask_of(tmp_path / "out", "d"))
    assert iou(mask_of(tmp_path / "again", "unseen") == 1, draw_scene(9)[2] > 0) > 0.88


def test_colours_reach_the_unpainted_photos_and_a_broken_one_fails_alone(tmp_path):
    config = write_scenes(tmp_path, "abc", **{"segment.model": True, "sweep.kernels.bandwidth": [1, 2]})
    layer = np.array([(0, 0, 0, 0), (255, 255, 0, 255), (0, 255, 255, 255)], np.uint8)[draw_scene(0)[1]]
    Image.fromarray(layer).save(tmp_path / "seeds" / "a.png")
    (tmp_path / "seeds" / "b.png").write_bytes(b"not a picture")
    (tmp_path / "seeds" / "c.png").unlink()
    notes = in_process(config | {"out": tmp_path / "out"})
    assert [name for name, _ in notes.errors] == ["b"]
    model, photo = tmp_path / "out" / "model.h5", tmp_path / "photos" / "c.png"
    in_process({"job": "predict", "model": model, "input": photo, "out": tmp_path / "again"})
    for out in ("out", "again"):
        colours = np.asarray(Image.open(tmp_path / out / "masks" / "c.png").convert("RGB"))
        assert iou((colours == (255, 255, 0)).all(axis=2), draw_scene(2)[2] > 0) > 0.7


def test_a_format_1_model_still_predicts(tmp_path):
    """It was fitted on `write_scenes(folder, "ab", **MODEL)`."""
    write_scene(tmp_path, "new", 5)
    config = {"job": "predict", "model": FORMAT_1, "input": tmp_path / "photos", "out": tmp_path / "out"}
    assert not in_process(config).errors
    assert iou(mask_of(tmp_path / "out", "new") == 1, draw_scene(5)[2] > 0) > 0.9

    store.write(tmp_path / "cut.h5", read_model(FORMAT_1) | {"weights": {}}, "model")
    with pytest.raises(InputError, match=r"cut\.h5: not a complete model"):
        in_process(config | {"model": tmp_path / "cut.h5"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": ["graph-cut"]}, "graph-cut needs seeds on every photo"),
        ({"sweep.segment.sequence": [True, False]}, "cannot be swept"),
    ],
)
def test_what_a_model_cannot_serve_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        in_process(write_scenes(tmp_path, "a", **MODEL | settings) | {"out": tmp_path / "out"})


def test_one_class_in_all_is_named(tmp_path):
    config = write_scenes(tmp_path, "a", **MODEL)
    (tmp_path / "seeds" / "a.png").write_bytes(mask_png(draw_scene(0)[1] == 1))
    errors = in_process(config | {"out": tmp_path / "out"}).errors
    assert "at least two classes, but the seeds have [1]" in errors[0][1]
    assert not (tmp_path / "out" / "model.h5").exists()


def test_neighbours_in_time_keep_a_twin_apart(tmp_path):
    config, out = write_frames(tmp_path, {0: upper_strokes(0)}), tmp_path / "out"
    assert not in_process(config | {"out": out}).errors

    def scores():
        return [iou(mask_of(out, f"f{time}") == 1, draw_frame(time)[1]) for time in range(12)]

    assert min(scores()) > 0.9
    assert not (out / "model.h5").exists()
    in_process(config | {"out": out, "segment.time_neighbours": False})
    assert np.mean(scores()[1:]) < 0.7


def test_a_sequence_runs_both_ways_past_a_broken_frame_and_takes_a_correction(tmp_path):
    dab = np.zeros((80, 96), np.uint8)
    dab[60, 38:50] = 1
    config = write_frames(tmp_path, {3: upper_strokes(3), 8: dab})
    (tmp_path / "frames" / "f5.png").write_bytes(b"")
    notes = in_process(config | {"out": tmp_path / "out"})
    assert [name for name, _ in notes.errors] == ["f5"]
    for time in set(range(12)) - {5}:
        _, upper, lower = draw_frame(time)
        assert iou(mask_of(tmp_path / "out", f"f{time}") == 1, upper | (lower & (time >= 8))) > 0.9, time


def test_a_long_sequence_asks_for_the_resources_of_one_frame(tmp_path):
    config = write_frames(tmp_path, {0: upper_strokes(0)}, count=1)
    frame = (tmp_path / "frames" / "f0.png").read_bytes()
    for time in range(1, 60):
        (tmp_path / "frames" / f"f{time}.png").write_bytes(frame)
    plan = build(config | {"out": str(tmp_path / "out")}, "test")
    sizes = [node.size for node in plan.graph.nodes.values() if node.step.stage == "segment_carry"]
    assert len(sizes) == 60 and max(sizes) < 6 * draw_frame(0)[0].nbytes


def test_a_video_in_another_folder_is_no_neighbour_in_time(tmp_path):
    config = write_frames(tmp_path, {0: upper_strokes(0)}, count=2)
    in_process(config | {"out": tmp_path / "alone"})
    (tmp_path / "frames" / "later").mkdir()
    for time in (7, 8):
        Image.fromarray(draw_frame(time)[0]).save(tmp_path / "frames" / "later" / f"g{time}.png")
    in_process(config | {"out": tmp_path / "both"})
    alone, both = ((tmp_path / out / "confidence" / "f1.png").read_bytes() for out in ("alone", "both"))
    assert alone == both
