import io
import json
import os
import socket

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from regionmetric.errors import InputError, SetupError
from regionmetric.files.marks.legend import read_legend
from regionmetric.limits import MAX_REQUEST_BYTES
from regionmetric.models.segment import embedding
from regionmetric.models.segment.result import Result
from regionmetric.paint import worker
from regionmetric.paint.folder import SeedFolder
from regionmetric.paint.messages import runs_of
from regionmetric.paint.pictures import next_stroke
from regionmetric.paint.server import listen, make_app
from regionmetric.settings.run import Settings
from tests.scenes import read_seeds
from tests.workflow_runs import in_process

QUICK = {"methods": ["nearest-seed"]}


def strokes(*ids):
    labels = np.zeros((120, 160), np.uint8)
    for key, area in zip(
        ids, (np.s_[55:61, 60:100], np.s_[8:14, 10:150], np.s_[108:112, 20:90]), strict=False
    ):
        labels[area] = key
    return labels


class Page:
    """Makes the requests that the page makes."""

    def __init__(self, app):
        self.client = app.test_client()
        self.photos = {photo["id"]: photo for photo in self.client.get("/api/photos").json["photos"]}

    def get(self, what, name="a", **options):
        return self.client.get(f"/api/photos/{self.photos[name]['key']}/{what}", **options)

    def put(self, labels, name="a", headers=None, **fields):
        url = f"/api/photos/{self.photos[name]['key']}/seeds"
        return self.client.put(url, json={"runs": runs_of(labels)} | fields, headers=headers)

    def picture(self, what, name="a"):
        return np.array(Image.open(io.BytesIO(self.get(what, name).data)))


def test_the_workflow_gives_the_masks_and_cutouts_that_the_page_showed(
    start, images, seeds, photo, disc, tmp_path
):
    for name in ("box", "three", "layer"):
        Image.fromarray(photo).save(images / f"{name}.jpg")
    Image.fromarray(np.array([(0, 0, 0), (0, 0, 255), (255, 0, 0)], np.uint8)[strokes(1, 2)]).save(
        seeds / "layer.png"
    )
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(photo).save(images / "a.png", icc_profile=profile)
    page = Page(start())
    page.put(strokes(1, 2))
    page.put(strokes(), "box", box=[35, 15, 125, 105])
    page.put(strokes(1, 2, 7), "three")
    notes = in_process(
        {"job": "segment", "input": str(images), "seeds": str(seeds), "out": str(tmp_path / "out")}
    )
    assert not notes.errors
    for name in page.photos:
        for kind in ("mask", "cutout"):
            assert (
                page.get(f"{kind}.png", name).data
                == (tmp_path / "out" / f"{kind}s" / f"{name}.png").read_bytes()
            )
        assert ((page.picture("cutout.png", name)[..., 3] > 0) == disc).mean() > (
            0.6 if name == "three" else 0.97
        )


def test_strokes_boxes_and_classes_come_back_after_a_restart(start, seeds):
    page = Page(start(**QUICK))
    assert page.photos["a"]["progress"] == "new"
    assert (first := page.put(strokes(5)).json)["progress"] == "started"
    assert page.put(strokes(5, 2), box=[30, 20, 130, 100], base=first["revision"]).json["progress"] == "done"
    page.client.put("/api/classes", json={"id": 5, "name": "<script>=1+1", "colour": "#123456"})
    again = Page(start(**QUICK))
    saved = again.get("seeds").json
    assert (saved["runs"], saved["box"]) == (runs_of(strokes(5, 2)), [30, 20, 130, 100])
    assert saved["classes"][-1] == {"id": 5, "name": "<script>=1+1", "colour": "#123456"}
    assert again.photos["a"]["progress"] == "done"
    assert np.array_equal(read_seeds(seeds / "a.png", (120, 160)).labels, strokes(5, 2))
    assert again.put(strokes(), base=saved["revision"]).json["progress"] == "new"
    assert ([path.name for path in seeds.iterdir()], read_legend(seeds).boxes) == (["legend.json"], {})


def test_one_class_gives_no_result(start):
    page = Page(start(**QUICK))
    page.put(strokes(2))
    reply = page.get("result").json
    assert (reply["marked"], "picture" in reply) == ([2], False)
    assert "two classes" in page.get("mask.png").json["error"]


def test_a_save_from_an_outdated_page_is_refused(start):
    page = Page(start(**QUICK))
    first = page.get("seeds").json["revision"]
    second = page.put(strokes(1, 2), base=first).json["revision"]
    assert page.put(strokes(1), base=first).status_code == 409
    assert page.get("result").json["revision"] == second != first


def test_each_photo_is_described_once_and_the_next_in_advance(start, images, photo, monkeypatch):
    Image.fromarray(photo[:100]).save(images / "b.png")
    Image.fromarray(photo[:80]).save(images / "c.png")
    described, make_scene = [], worker.make_scene
    monkeypatch.setattr(
        worker, "make_scene", lambda p, *rest: described.append(len(p)) or make_scene(p, *rest)
    )
    page = Page(start(**QUICK))
    page.get("seeds")
    for ids in ((1, 2), (1, 2, 3)):
        page.put(strokes(*ids))
        assert page.get("result").json["marked"] == list(ids)
    assert described == [120, 100]


def test_a_network_sees_a_dim_photo_as_in_the_workflow(images, seeds, photo, monkeypatch):
    Image.fromarray(photo[..., 0] * np.uint16(2)).save(images / "a.png")
    seen = []
    monkeypatch.setattr(embedding, "embed", lambda pixels, settings: seen.append(pixels))
    settings = Settings(features="dinov2")
    folder = SeedFolder(images, seeds, settings)
    embedding.embed_planes(folder.picture("a"), settings)
    scene = worker.Worker(folder, settings)._open("a").scene
    assert np.array_equal(*seen) and not np.array_equal(seen[0], scene.photo)


def test_photos_as_people_bring_them(start, images, photo):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(photo)).save(images / "007.PNG", exif=exif)
    Image.fromarray(photo).convert("RGBA").save(images / "7.png")
    Image.fromarray(photo).convert("CMYK").save(images / "{a}, b.c & é.tif")
    tifffile.imwrite(images / "=1+1 <b>.tif", np.rint(photo * (4095 / 255)).astype(np.uint16))
    tifffile.imwrite(images / "NA.tif", np.stack([255 - photo, photo]))
    (images / "Thumbs.db").touch()
    page = Page(start(**QUICK, **{"photos.page": 1}))
    assert list(page.photos) == ["007", "7", "=1+1 <b>", "NA", "a", "{a}, b.c & é"]
    for name in page.photos:
        page.put(strokes(1, 2), name)
    for what in ("photo.jpg", "mask.png"):
        assert len({page.get(what, name).data for name in page.photos}) == 1


def test_flat_and_tiny_photos_give_a_result(start, images):
    Image.new("L", (160, 120), 77).save(images / "flat.png")
    Image.new("RGB", (2, 1)).save(images / "tiny.png")
    page = Page(start())
    for name, labels in (("flat", strokes(1, 2)), ("tiny", np.array([[1, 2]]))):
        page.put(labels, name)
        assert all(
            "picture" in page.get(f"result?view={view}", name).json
            for view in ("overlay", "cutout", "confidence")
        )
        assert np.array_equal(page.picture("mask.png", name)[labels > 0], labels[labels > 0])


def test_an_unreadable_photo_does_not_stop_the_rest(start, images):
    (images / "0 cut.png").write_bytes((images / "a.png").read_bytes()[:900])
    page = Page(start(**QUICK))
    page.get("seeds", "0 cut")
    page.put(strokes(1, 2), "0 cut")
    for what in ("photo.jpg", "result"):
        reply = page.get(what, "0 cut")
        assert (reply.status_code, "0 cut.png" in reply.json["error"]) == (422, True)
    page.put(strokes(1, 2))
    assert "picture" in page.get("result").json


@pytest.mark.parametrize("name", ["a.tif", "a_strokes.png", "a.jpg", "a.png"])
def test_stroke_files_from_elsewhere_are_continued_and_not_lost(start, seeds, name):
    coloured = np.array([(0, 0, 0), (255, 0, 0), (0, 0, 255)], np.uint8)[strokes(1, 2)]
    Image.fromarray(coloured if name in ("a.jpg", "a.png") else strokes(1, 2)).save(seeds / name)
    original, page = (seeds / name).read_bytes(), Page(start(**QUICK))
    before = page.get("seeds").json
    labels = np.repeat(before["runs"][::2], before["runs"][1::2]).reshape(120, 160)
    assert (labels == strokes(1, 2)).mean() > 0.99
    page.put(strokes(1, 2, 2), base=before["revision"])
    after = Page(start(**QUICK)).get("seeds").json
    assert (after["runs"], after["classes"]) == (runs_of(strokes(1, 2, 2)), before["classes"])
    Page(start(**QUICK)).put(strokes(1, 2), base=after["revision"])
    assert [path.read_bytes() for path in (seeds / ".originals").iterdir()] == [original]


@pytest.mark.parametrize("brush", [(0, 0, 255), (0, 0, 0)])
def test_painting_on_a_coloured_layer_keeps_its_object(start, seeds, brush):
    colours = np.array([(0, 0, 0, 0), (255, 0, 0, 255), (*brush, 255)], np.uint8)
    Image.fromarray(colours[strokes(2, 1)]).save(seeds / "a.png")
    page = Page(start(**QUICK))
    for labels in (strokes(2, 1, 1), strokes(2)):
        page.put(labels)
        assert page.get("seeds").json["runs"] == runs_of(labels)
        if labels.max() > labels[labels > 0].min():
            assert page.picture("cutout.png")[[58, 10], 80, 3].tolist() == [255, 0]


def test_strokes_of_another_size_are_reported_and_kept(start, seeds):
    Image.fromarray(strokes(1, 2)[:50]).save(seeds / "a.png")
    page = Page(start(**QUICK))
    assert "160 x 50" in page.get("seeds").json["problem"]
    page.put(strokes(1, 2))
    assert read_seeds(seeds / ".originals" / "a.png", (50, 160), need_two=False).classes == [2]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(start, seeds, headers):
    page = Page(start(**QUICK))
    assert page.put(strokes(1), headers=headers).status_code == 403
    assert page.get("photo.jpg", headers=headers).status_code == 403
    assert not list(seeds.iterdir())
    assert (
        page.put(strokes(1), headers={"Host": "127.0.0.1:81", "Origin": "http://127.0.0.1:81"}).status_code
        == 200
    )


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("{", 400),
        (json.dumps({"runs": [1, -5]}), 400),
        (json.dumps({"runs": [1, 10**12]}), 400),
        (json.dumps({"runs": []}), 422),
        (json.dumps({"runs": [256, 19200]}), 422),
        (json.dumps({"runs": [0, 19200], "box": [0, 0, 161, 9]}), 422),
        (" " * (MAX_REQUEST_BYTES + 1), 413),
    ],
    ids=range(7),
)
def test_bad_and_oversized_bodies_change_nothing(start, seeds, body, status):
    page = Page(start(**QUICK))
    assert page.client.put(f"/api/photos/{page.photos['a']['key']}/seeds", data=body).status_code == status
    assert not list(seeds.iterdir())


def test_only_the_two_folders_are_touched(start, images, seeds, photo, tmp_path):
    for part in ("x", "y"):
        (images / part).mkdir()
        Image.fromarray(photo).save(images / part / "1.png")
    (tmp_path / "elsewhere").mkdir()
    (seeds / "y").symlink_to(tmp_path / "elsewhere")
    page = Page(start(**QUICK))
    for url in ("/static/../server.py", "/static/..%2fserver.py", "/api/photos/..%2fa/photo.jpg"):
        assert page.client.get(url).status_code == 404
    assert [page.put(strokes(1), name).status_code for name in ("x/1", "y/1")] == [200, 422]
    assert (seeds / "x" / "1.png").is_file()
    assert not list((tmp_path / "elsewhere").iterdir())
    with pytest.raises(InputError, match="a folder of their own"):
        make_app(images, images, Settings())


@pytest.mark.parametrize(("owner", "status"), [(os.geteuid(), 200), (0, 200), (54321, 403)])
def test_other_users_of_the_machine_are_refused(start, tmp_path, monkeypatch, owner, status):
    row = "1: 0100007F:{:04X} 0100007F:0050 01 00000000:00000000 00:00000000 00000000 {} 0 348 1"
    (tmp_path / "tcp").write_text("\n".join(["header", row.format(40001, 54321), row.format(40000, owner)]))
    monkeypatch.setattr("regionmetric.paint.peers._SOCKET_TABLES", [tmp_path / "tcp"])
    client = start(**QUICK).test_client()
    with client.get("/", environ_base={"REMOTE_PORT": "40000"}) as response:
        assert response.status_code == status


def test_a_busy_port_is_named(start):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SetupError, match="--port"):
        listen(start(**QUICK), taken.getsockname()[1])


def test_the_hint_is_the_doubtful_patch_near_a_boundary():
    mask, confidence = np.ones((200, 300), np.uint8), np.full((100, 150), 255, np.uint8)
    mask[:, 200:] = 2
    assert next_stroke(Result(mask, confidence)) is None
    confidence[:, 100], confidence[60:76, 102:114], confidence[10:40, 10:40] = 0, 100, 0
    assert next_stroke(Result(mask, confidence)) == pytest.approx((210, 136), abs=10)
