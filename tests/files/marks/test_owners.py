import pytest

from regionmetric.errors import InputError
from regionmetric.files.marks.owners import OWNERS_NAME, Filed, Owner, find_marks, write_owners
from tests.listing import list_images


@pytest.fixture
def filed(tmp_path):
    """Where the marks of `photos` are, after each name in `painted` was painted on its photo."""

    def filed(photos, painted, others=()):
        seeds = tmp_path / "seeds"
        strokes = [seeds / f"{name}.png" for name in (*painted, *others)]
        for path in (*strokes, *(tmp_path / "photos" / name for name in photos)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        write_owners(seeds, {name: Owner(f"../photos/{photo}") for name, photo in painted.items()})
        found = find_marks(list_images(tmp_path / "photos"), seeds)
        return {
            key: Filed(one.name, one.path and one.path.relative_to(seeds).as_posix())
            for key, one in found.items()
        }

    return filed


def test_strokes_stay_with_their_photo_when_a_namesake_joins(filed):
    found = filed(["day1/IMG_1.jpg", "day2/IMG_1.jpg"], {"IMG_1": "day1/IMG_1.jpg"})
    assert found == {"day1/IMG_1": Filed("IMG_1", "IMG_1.png"), "day2/IMG_1": Filed("day2/IMG_1", None)}


def test_strokes_stay_with_their_photo_when_a_namesake_leaves(filed):
    found = filed(["day2/IMG_1.jpg"], {"IMG_1": "day1/IMG_1.jpg", "day2/IMG_1": "day2/IMG_1.jpg"})
    assert found == {"IMG_1": Filed("day2/IMG_1", "day2/IMG_1.png")}


def test_the_strokes_of_a_removed_photo_fit_no_photo_with_a_shorter_name(filed):
    assert filed(["cat.jpg"], {"cat_side": "cat_side.jpg"}) == {"cat": Filed("cat", None)}


def test_strokes_follow_a_photo_that_was_moved_or_saved_in_another_format(filed):
    found = filed(["new/a.png", "b.jpg"], {"a": "a.jpg"}, others=["b_mask"])
    assert found == {"a": Filed("a", "a.png"), "b": Filed("b", "b_mask.png")}


def test_a_damaged_note_is_named(tmp_path):
    (tmp_path / OWNERS_NAME).write_text("[1]")
    with pytest.raises(InputError, match="Delete it"):
        find_marks({}, tmp_path)
