import unicodedata
from pathlib import Path

import pytest

from regionmetric.errors import InputError
from regionmetric.files.pictures.listing import ids_of, pair
from tests.listing import list_images


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def paired(ids, folder):
    return {name: path.relative_to(folder).as_posix() for name, path in pair(ids, folder).items()}


def test_every_suffix_is_listed_and_strays_are_not(tmp_path):
    touch(tmp_path, "a.JPG", "b.jpeg", "c.bmp", "d.tif", "more/e.png", "Thumbs.db", ".DS_Store", "._a.JPG")
    touch(tmp_path, "__MACOSX/a.jpg", ".cache/f.png", "notes.txt", "seeds/a.png")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert list(list_images(tmp_path, exclude=[tmp_path / "seeds", None])) == ["a", "b", "c", "d", "e"]


def test_names_stay_text_and_distinct(tmp_path):
    names = ["007", "7", "NA", "a b", "a.b", "a,b", "{x}", "=1+1", "a&b", "café", "<script>", "A", "a"]
    photos = list_images(touch(tmp_path / "photos", *[f"{name}.jpg" for name in names]))
    assert list(photos) == sorted(names)
    seeds = touch(tmp_path / "seeds", *[f"{name}.png" for name in names])
    assert paired(photos, seeds) == {name: f"{name}.png" for name in names}


def test_clashing_stems_use_the_relative_path(tmp_path):
    photos = list_images(touch(tmp_path / "photos", "a/1.jpg", "b/1.jpg", "b/2.jpg"))
    assert list(photos) == ["2", "a/1", "b/1"]
    assert paired(photos, touch(tmp_path / "seeds", "b/1_mask.png", "b/2.png")) == {
        "2": "b/2.png",
        "b/1": "b/1_mask.png",
    }
    assert ids_of([Path("/d/s/../a/1.jpg"), Path("/d/b/1.jpg")], Path("/d/s")) == ["a/1", "b/1"]


@pytest.mark.parametrize(
    ("ids", "files", "wanted"),
    [
        (["x", "y"], ["x_mask.png", "y-anno.png"], {"x": "x_mask.png", "y": "y-anno.png"}),
        (["x", "x_a"], ["x_mask.png", "x_a_mask.png"], {"x": "x_mask.png", "x_a": "x_a_mask.png"}),
        (["im1", "im"], ["im10.png", "im_2.png", "im_2_mask.png"], {}),
        (["x", "y"], ["x.png", "x_old.png", "Y.tif", "Y.png"], {"x": "x.png", "y": "Y.png"}),
        (["x", "y"], ["x_gt.png", "y_gt.png", "x_old.png"], {"x": "x_gt.png", "y": "y_gt.png"}),
        (["é", "y"], [unicodedata.normalize("NFD", "é.png")], {"é": unicodedata.normalize("NFD", "é.png")}),
    ],
)
def test_pairing(tmp_path, ids, files, wanted):
    assert paired(ids, touch(tmp_path, *files)) == wanted


def test_one_file_fits_one_photo_whatever_its_name(tmp_path):
    path = touch(tmp_path, "strokes.png") / "strokes.png"
    assert list_images(path) == {"strokes": path}
    assert pair(["cat"], path) == {"cat": path}
    assert pair(["cat", "dog"], path) == {}


def test_photos_and_seeds_may_share_a_folder(tmp_path):
    photos = list_images(touch(tmp_path, "x.jpg", "x_seeds.png"))
    assert paired(photos, tmp_path) == {"x": "x_seeds.png"}


def test_what_is_ambiguous_or_absent_is_named(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        list_images(tmp_path)
    with pytest.raises(InputError, match="gone: there is no such"):
        list_images(tmp_path / "gone")
    with pytest.raises(InputError, match=r"x_a\.png and .*x_b\.png both fit"):
        pair(["x"], touch(tmp_path, "x_a.png", "x_b.png"))
    with pytest.raises(InputError, match=r"x_a\.jpg and .*x_a\.png"):
        list_images(touch(tmp_path, "x_a.jpg"))


def test_the_outputs_of_an_earlier_run_are_not_photos(tmp_path):
    touch(tmp_path, "a.jpg", "out/masks/a.png", "out/work/demo/b.png", "out/mine/c.png")
    (tmp_path / "out" / ".regionmetric.json").write_text('{"files": {"masks/a.png": []}}')
    assert list(list_images(tmp_path)) == ["a", "c"]
    assert list(list_images(tmp_path / "out" / "masks")) == ["a"]
