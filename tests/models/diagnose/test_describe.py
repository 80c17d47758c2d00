import json

import numpy as np
import pytest
import tifffile
from pydantic import ValidationError

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.marks.cells import read_cells
from regionmetric.models.diagnose import describe as describe_module
from regionmetric.models.diagnose.labels import order_classes
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.settings.diagnose import CellSettings

PHOTO, CENTRES, _ = generate(0.5, 0, side=128)


def describe(photo, cells, settings):
    return describe_module.describe(photo, cells, settings, CellSpec())


def square(x, y, side, kind="detection", **measurements):
    ring = [[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]]
    properties = {"objectType": kind, "measurements": measurements}
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": [ring]},
        "properties": properties,
    }


def test_a_label_image_and_geojson_of_the_same_cells_give_the_same_features(tmp_path):
    ids = np.zeros((128, 128), np.int32)
    ids[50:60, 20:30], ids[10:17, 70:77] = 70_000, 90_000
    tifffile.imwrite(tmp_path / "ids.tif", ids)
    shapes = [square(0, 0, 128, "annotation"), square(20, 50, 10, a=float("nan")), square(70, 10, 7, a=2)]
    (tmp_path / "cells.geojson").write_text(json.dumps(shapes))
    image, drawn = (
        describe(PHOTO, read_cells(tmp_path / n), CellSettings()) for n in ("ids.tif", "cells.geojson")
    )
    assert image.shapes.numbers.tolist() == drawn.shapes.numbers.tolist() == [2, 1]
    np.testing.assert_array_equal(image.features.centres, [[73.5, 13.5], [25, 55]])
    np.testing.assert_allclose(image.features.values, drawn.features.values, atol=1e-5)
    added = describe(PHOTO, read_cells(tmp_path / "cells.geojson"), CellSettings(measurements="add")).features
    assert len(added.names) == len(image.features.names) + 1
    np.testing.assert_array_equal(added.select(["measured.a"]), [[2], [np.nan]])


def test_the_order_of_a_tables_rows_changes_nothing(tmp_path):
    rows = [f"{x},{y},c{number % 2}" for number, (x, y) in enumerate(CENTRES)]
    found = []
    for ordered in (rows, rows[::-1]):
        (tmp_path / "cells.csv").write_text("\n".join(["x,y,label", *ordered]))
        found.append(describe(PHOTO, read_cells(tmp_path / "cells.csv"), CellSettings()).features)
    np.testing.assert_equal(vars(found[0]), vars(found[1]))
    assert (
        describe(PHOTO, read_cells(tmp_path / "cells.csv"), CellSettings(labels=False)).features.labels
        is None
    )


def test_the_diameter_in_micrometres():
    assert CellSettings(diameter_um=6, pixel_size=0.25).pixels == 24
    with pytest.raises(ValidationError, match="is 1 pixels"):
        CellSettings(diameter_um=6, pixel_size=6)


def test_too_many_nuclei_are_refused_before_they_are_described(monkeypatch):
    monkeypatch.setattr(describe_module, "MAX_CELLS", 5)
    with pytest.raises(InputError, match="over the limit of 5"):
        describe(PHOTO, None, CellSettings())


def test_the_positive_label_comes_last():
    assert order_classes(["Normal", "Cancer"] * 2, None, "s") == ["Normal", "Cancer"]
    assert order_classes(["normal", "tumour"] * 2, "NORMAL", "s") == ["tumour", "normal"]
    with pytest.warns(InputWarning, match="'low' is taken as the positive label"):
        assert order_classes(["high", "low"] * 2, None, "s") == ["high", "low"]
    with pytest.raises(InputError, match="the labels are high, low"):
        order_classes(["high", "low"] * 2, "hi", "s")
    with pytest.raises(InputError, match="not 1"):
        order_classes(["benign"] * 4, None, "s")
