"""Files of points with a class."""

import json

import numpy as np
import pytest

from regionmetric.errors import InputError
from regionmetric.files.marks.clicks import clicks_table, read_clicks


@pytest.mark.parametrize("labels", [["=1+1", 'a, "b"'], ["1+", "-"], ["none", "0"], []])
def test_written_clicks_are_read_back(tmp_path, labels):
    points = np.array([[1.5, 2, 0, 0], [3, 4, 0, 7]])[: len(labels)]
    (tmp_path / "a.csv").write_bytes(clicks_table(points, labels))
    read_points, read_labels = read_clicks(tmp_path / "a.csv")
    assert read_points.tolist() == points.tolist()
    assert read_labels == labels


def test_qupaths_points_move_to_our_pixel_centres(tmp_path):
    (tmp_path / "a.tsv").write_text("x\ty\tclass\tcolor\t\n10.5\t20.5\tTumor\t-65536\n")
    geometry = {"type": "MultiPoint", "coordinates": [[10.5, 20.5], [1, 1]], "plane": {"z": 2, "t": 0}}
    feature = {"geometry": geometry, "properties": {"classification": {"name": "Tumor"}}}
    (tmp_path / "a.geojson").write_text(json.dumps({"features": [feature]}))
    assert read_clicks(tmp_path / "a.tsv")[0].tolist() == [[10, 20, 0, 0]]
    points, labels = read_clicks(tmp_path / "a.geojson")
    assert points.tolist() == [[10, 20, 2, 0], [0.5, 0.5, 2, 0]]
    assert labels == ["Tumor", "Tumor"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("x,y\n1,2", "'label'"), ("x,y,label\n1,2,", "has a class"), ("x,y,label\n1,q,a", "row 2")],
)
def test_bad_tables_are_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_clicks(tmp_path / "a.csv")
