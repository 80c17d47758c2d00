"""Pictures of many channels, planes and files, through the plans of all jobs."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from regionmetric import Picture, PixelModel
from tests.workflow_runs import in_process, table

NAMES = ["DAPI", "GFP", "RFP", "Cy5", "Cy7"]


def write_channels(path, pixels, names=NAMES):
    path.parent.mkdir(exist_ok=True)
    metadata = {"axes": "CYX", "Channel": {"Name": names}}
    tifffile.imwrite(path, np.moveaxis(pixels, 2, 0), ome=True, photometric="minisblack", metadata=metadata)


def faint(seed, lift):
    """Five noisy 16-bit channels, of which the last is raised by `lift` and has a hot pixel."""
    pixels = np.random.default_rng(seed).normal(3000, [200, 200, 200, 200, 15], (48, 48, 5))
    pixels[..., 4] += lift
    pixels[seed % 48, 7, 4] = 65535
    return pixels.astype(np.uint16)


@pytest.mark.slow
def test_tag_learns_60_counts_in_the_fifth_channel_and_holds_to_its_channels(tmp_path):
    for number in range(16):
        write_channels(tmp_path / f"{number}.ome.tif", faint(number, 60 * (number % 2)))
    rows = [f"{number}.ome.tif,{('low', 'high')[number % 2]}\n" for number in range(16)]
    (tmp_path / "sheet.csv").write_text("image,labels\n" + "".join(rows))
    config = {"job": "tag", "input": tmp_path / "sheet.csv", "folds": 2, "bags.regions": 4}
    summary = in_process(config | {"out": tmp_path / "out"})
    assert not summary.errors and summary.scores["rb2c-plus"]["average_precision"] == 1

    write_channels(tmp_path / "new" / "turned.tif", faint(40, 60)[..., ::-1], NAMES[::-1])
    write_channels(tmp_path / "new" / "other.tif", faint(41, 60), [*NAMES[:4], "YFP"])
    (tmp_path / "new" / "slide.mrxs").write_bytes(b"?")
    model = {"job": "predict", "model": tmp_path / "out" / "model.h5", "input": tmp_path / "new"}
    errors = dict(in_process(model | {"out": tmp_path / "again"}).errors)
    assert set(errors) == {"other", "slide"} and "Cy7" in errors["other"] and "YFP" in errors["other"]
    scores = {row["label"]: float(row["score"]) for row in table(tmp_path / "again" / "predictions.tsv")}
    assert scores["high"] > scores["low"]


@pytest.mark.parametrize(("modes", "count"), [(["L", "L", "RGB"], 3), (["L", "L"], 1)])
def test_grey_among_colour_is_trained_on_as_colour(modes, count):
    pictures = [Picture.from_array(np.array(Image.new(mode, (4, 4)))) for mode in modes]
    assert len(PixelModel().choose_spec(pictures).channels) == count
