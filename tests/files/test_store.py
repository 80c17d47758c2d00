import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regionmetric.errors import InputError
from regionmetric.files import store

RECORD = {
    "labels": np.arange(10_000, dtype=np.int32).reshape(100, 100),
    "nested": {"a/b": [np.float32([1.5, np.nan]), {"": np.array(True)}], ".": b"\x00png\x00", "n": None},
    "ids": np.array(["007", "NA", "é=1"]),
    "none": {"text": np.array([], dtype=str), "numbers": np.zeros((0, 3)), "bytes": b""},
    "plain": ["x", 1, 2.5, True],
}


def test_a_record_comes_back_whole(tmp_path):
    store.write(tmp_path / "r.h5", RECORD, "model")
    back = store.read(tmp_path / "r.h5", "model")
    np.testing.assert_equal(back, RECORD)
    assert back["labels"].dtype == np.int32
    assert list(store.read(tmp_path / "r.h5", "model", ["ids"])) == ["ids"]


def test_the_same_record_gives_the_same_bytes():
    assert store.to_bytes(RECORD, "model") == store.to_bytes(RECORD, "model")


@pytest.mark.parametrize("kind", ["model", "results"])
def test_a_newer_format_is_refused_by_name(tmp_path, kind):
    store.write(tmp_path / "new.h5", RECORD, kind)
    with h5py.File(tmp_path / "new.h5", "a") as file:
        file.attrs["format_version"] = store.FORMAT_VERSION + 1
    with pytest.raises(InputError, match=rf"new\.h5: format {store.FORMAT_VERSION + 1} is newer"):
        store.read(tmp_path / "new.h5", kind)


def test_foreign_files_are_refused_by_name(tmp_path):
    with h5py.File(tmp_path / "keras.h5", "w") as file:
        file["weights"] = [1.0]
    (tmp_path / "text.h5").write_text("hello")
    store.write(tmp_path / "results.h5", RECORD, "results")
    causes = {"keras": "did not write", "text": "damaged", "results": "where a model", "gone": "no such"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=rf"{name}\.h5: .*{cause}"):
            store.read(tmp_path / f"{name}.h5", "model")


@given(st.floats(0, 0.999), st.booleans())
def test_damage_is_refused_or_harmless(tmp_path, where, truncate):
    data = bytearray(store.to_bytes(RECORD, "model"))
    at = int(where * len(data))
    data[at:] = b"" if truncate else bytes([data[at] ^ 0x10]) + data[at + 1 :]
    (tmp_path / "model.h5").write_bytes(data)
    try:
        back = store.read(tmp_path / "model.h5", "model")
    except InputError as error:
        assert "model.h5" in str(error)
    else:
        np.testing.assert_equal(back, RECORD)
