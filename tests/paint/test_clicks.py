import json
import shlex

import numpy as np
import pytest
import tifffile

import regionmetric
from regionmetric.cli import main
from regionmetric.files.marks.clicks import read_clicks
from regionmetric.files.tables.delimited import read_table
from regionmetric.paint.server import make_app
from regionmetric.settings.load import check
from tests.paint.cells import BRIGHT, CENTRES
from tests.workflow_runs import in_process


class Tab:
    """One image, as an open page sees it."""

    def __init__(self, client, name="a"):
        self.client = client
        key = next(photo["key"] for photo in client.get("/api/photos").json["photos"] if photo["id"] == name)
        self.path = f"/api/photos/{key}"
        self.loaded = self.get("clicks")
        self.clicks = self.loaded.get("clicks")
        self.base = self.loaded.get("revision")

    def get(self, what):
        return self.client.get(f"{self.path}/{what}").json

    def click(self, row, class_id, **place):
        x, y = CENTRES[row]
        self.clicks = [*self.clicks, {"x": x, "y": y, "id": class_id} | place]
        return self.save()

    def save(self):
        reply = self.client.put(f"{self.path}/clicks", json={"clicks": self.clicks, "base": self.base})
        self.base = reply.json.get("revision", self.base)
        return reply


@pytest.fixture
def serve(cells):
    apps = []

    def serve(**keys):
        settings = check({"job": "measure", "objects": str(cells / "objects")} | keys, "test")
        apps.append(make_app(cells / "images", cells / "clicks", settings))
        return apps[-1].test_client()

    yield serve
    for app in apps:
        app.extensions["worker"].close(wait=True)


def teach(tab):
    for row in (0, 1, 4, 5, 10, 11):
        assert tab.click(row, 1 if BRIGHT[row] else 2).status_code == 200


def test_clicks_classify_all_objects_as_the_downloaded_model_does(serve, cells):
    tab = Tab(client := serve())
    assert tab.get("result")["total"] == len(CENTRES)
    assert "predicted" not in tab.get("result")
    assert client.get("/api/model.h5").status_code == 422
    teach(tab)
    (cells / "model.h5").write_bytes(client.get("/api/model.h5").data)
    result = tab.get("result")
    assert result["left"] == 0
    assert result["predicted"] == np.where(BRIGHT, 1, 2).tolist()
    assert result["counts"] == [0, sum(BRIGHT), len(BRIGHT) - sum(BRIGHT)]
    assert not {doubt["object"] - 1 for doubt in result["doubtful"]} & {0, 1, 4, 5, 10, 11}
    assert Tab(client, "b").get("result")["predicted"] == result["predicted"]

    model = regionmetric.load(cells / "model.h5")
    scores = model.predict(cells / "images" / "a.png", cells / "objects" / "a.png").objects["score"]
    for doubt in result["doubtful"]:
        assert doubt["score"] == pytest.approx(scores[doubt["object"] - 1])
    words = shlex.split(client.get("/api/command").json["command"])
    assert words[:7] == [
        *("regionmetric", "measure", str(cells / "images")),
        *("--objects", str(cells / "objects"), "--clicks", str(cells / "clicks")),
    ]
    assert "--set" not in words


def test_the_page_shows_what_the_workflow_gives(serve, cells):
    teach(Tab(client := serve()))
    result = Tab(client, "b").get("result")
    folders = {key: str(cells / key) for key in ("objects", "clicks", "out")}
    in_process({"job": "measure", "input": str(cells / "images")} | folders)
    table = read_table(cells / "out" / "objects.tsv")
    table = table.take([row for row, name in enumerate(table.text("id")) if name == "b"])
    assert table.text("predicted") == [("positive", "negative")[key - 1] for key in result["predicted"]]
    scores = table.numbers(["score"])[:, 0]
    assert [doubt["score"] for doubt in result["doubtful"]] == pytest.approx(np.sort(scores)[:8])


def test_a_new_name_goes_into_the_tables_as_text(serve, cells):
    teach(tab := Tab(client := serve()))
    assert client.put("/api/classes", json={"id": 1, "name": '=1+1, "<b>"'}).status_code == 200
    assert set(read_clicks(cells / "clicks" / "a.csv")[1]) == {'=1+1, "<b>"', "negative"}
    assert "'=1+1" in (cells / "clicks" / "a.csv").read_text()
    assert tab.get("clicks")["revision"] == tab.base
    for name in ("Negative", "NA", " "):
        assert client.put("/api/classes", json={"id": 1, "name": name}).status_code == 422
    assert Tab(serve()).loaded["classes"] == tab.get("clicks")["classes"]
    assert not (cells / "clicks" / ".originals").exists()


def test_a_removed_class_comes_back_with_its_clicks(serve, cells):
    tab = Tab(client := serve())
    tab.click(0, added := client.put("/api/classes", json={}).json["id"])
    assert len(client.delete(f"/api/classes/{added}").json["classes"]) == 2
    assert not (cells / "clicks" / "a.csv").exists()
    assert read_clicks(cells / "clicks" / ".originals" / "a.csv")[1] == ["class 3"]
    tab.base = tab.get("clicks")["revision"]
    tab.save()
    assert tab.get("clicks")["classes"][-1]["name"] == "class 3"


def test_a_removed_class_keeps_its_id_after_a_restart(serve):
    client = serve()
    removed = client.put("/api/classes", json={"name": "mitotic"}).json["id"]
    client.delete(f"/api/classes/{removed}")
    tab = Tab(client := serve())
    assert client.put("/api/classes", json={"name": "dead"}).json["id"] != removed
    tab.click(0, removed)
    assert {entry["id"]: entry["name"] for entry in tab.get("clicks")["classes"]}[removed] == "mitotic"


POINT = {"type": "Point", "coordinates": [CENTRES[2][0] + 0.5, CENTRES[2][1] + 0.5]}
FEATURE = {"type": "Feature", "geometry": POINT, "properties": {"classification": {"name": "Tumor"}}}


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        ("a.csv", "x,y,label,remark\n{},{},Tumor,unsure\n".format(*CENTRES[2]), [3]),
        ("a.geojson", json.dumps({"type": "FeatureCollection", "features": [FEATURE]}), [3]),
        ("a.csv", "x,y,label\n3,oops,Tumor\n", []),
    ],
)
def test_a_file_from_elsewhere_is_shown_and_copied_before_it_is_replaced(serve, cells, name, content, shown):
    (cells / "clicks" / name).write_text(content)
    tab = Tab(serve())
    assert [click["object"] for click in tab.clicks] == shown
    assert bool(tab.loaded["problem"]) == (not shown)
    tab.click(0, 2)
    assert (cells / "clicks" / ".originals" / name).read_text() == content
    assert [path.name for path in (cells / "clicks").glob("a.*")] == ["a.csv"]
    assert len(read_clicks(cells / "clicks" / "a.csv")[1]) == len(shown) + 1
    assert name in tab.get("result")["notes"][-1]


def test_a_second_tab_does_not_overwrite_the_first(serve, cells):
    first = Tab(client := serve())
    second = Tab(client)
    first.click(0, 1)
    saved = (cells / "clicks" / "a.csv").read_text()
    assert second.click(1, 2).status_code == 409
    assert (cells / "clicks" / "a.csv").read_text() == saved
    second.base = None
    assert second.save().status_code == 200
    assert (cells / "clicks" / ".originals" / "a.csv").read_text() == saved


def test_a_time_series_is_clicked_plane_by_plane(serve, cells):
    ids = np.zeros((2, 40, 60), np.uint8)
    ids[0, 5:15, 5:15] = 1
    ids[1, 5:15, 5:15] = 1
    ids[1, 20:30, 40:50] = 2
    for folder, array in (("images", ids * 90 + 50), ("objects", ids)):
        tifffile.imwrite(cells / folder / "film.tif", array, imagej=True, metadata={"axes": "TYX"})
    tab = Tab(serve(), "film")
    assert set(tab.get("objects?plane=1")["runs"][::2]) == {0, 2, 3}
    tab.click(0, 1, time=1)
    assert tab.get("clicks")["clicks"][0]["object"] == 2
    assert (cells / "clicks" / "film.csv").read_text().startswith("x,y,time,label\n")


def test_an_unreadable_image_fails_alone(serve, cells):
    (cells / "images" / "b.png").write_text("not an image")
    client = serve()
    assert "b.png" in Tab(client, "b").loaded["error"]
    teach(tab := Tab(client))
    assert tab.get("result")["predicted"]
    assert tab.get("result")["notes"] == ["The page cannot measure or learn from these images: b."]


@pytest.mark.parametrize("options", [["--clicks", "c"], ["--seeds", "s", "--objects", "o"]])
def test_objects_go_with_clicks(options, capsys):
    assert main(["paint", "images", *options]) == 2
    assert "--objects" in capsys.readouterr().err
