"""A model with a wrong shape, NaN or infinity in any array is refused by name before any work."""

from pathlib import Path

import numpy as np
import pytest

from regionmetric import cli
from regionmetric.errors import InputError
from regionmetric.files import store
from regionmetric.files.migrate.model import read_model
from regionmetric.models.loading import model_of
from tests.release.archives import MODELS, RUNS, needs_network

# Any length along these axes is a model that works, or the axis has no other array to agree with.
FREE = {"objective": 0, "knots": 2, "radii": 0, "twins": 0, "weights/metric": 0, "cells/projection": 1}
FREE |= {"assigner/projection": 0, "exposure/blocks": 0, "fitted/components": 1, "fitted/roots": 0}
MAY_BE_INFINITE = ("spread", "radii")


def arrays_in(value, path=()):
    """Each array with its path and the dict or list that holds it."""
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, part in parts:
        if isinstance(part, np.ndarray):
            yield (*path, key), value, part
        else:
            yield from arrays_in(part, (*path, key))


def with_first(array, value):
    changed = array.copy()
    changed.flat[0] = value
    return changed


def mutations(path, array):
    name = "/".join(map(str, path))
    free = [axis for ending, axis in FREE.items() if name.endswith(ending)]
    yield "a further axis", array[None]
    for axis, size in enumerate(array.shape):
        if size and axis not in free:
            yield f"shorter along {axis}", np.delete(array, -1, axis)
    if array.dtype.kind == "f" and array.size:
        yield "NaN", with_first(array, np.nan)
        if not name.endswith(MAY_BE_INFINITE):
            yield "infinity", with_first(array, np.inf)


# Formats 2 and 3 pin the same kinds of model, which are checked as one record once they are migrated.
@pytest.mark.parametrize(
    ("release", "name"), [one for one in MODELS if one.values[0] != 2], indirect=["release"]
)
def test_every_change_of_an_array_is_refused(release, name, monkeypatch):
    if needs_network(name):
        pytest.importorskip("transformers")
    source = Path(RUNS[release][name]["model"])
    record = read_model(source)

    model_of(record, source)
    monkeypatch.setattr(store, "read", lambda *_: record)
    accepted = []
    for path, holder, array in list(arrays_in(record)):
        for change, changed in mutations(path, array):
            holder[path[-1]] = changed
            try:
                model_of(record, source)
                accepted.append((path, change))
            except InputError as error:
                assert str(error).startswith(f"{source}: ")
        holder[path[-1]] = array
    assert accepted == []


@pytest.mark.parametrize("release", [2], indirect=True)
@pytest.mark.parametrize("name", ["segment-nime-plus", "diagnose-pooled", "tag-rb2c", "segment-objects"])
def test_the_command_refuses_before_any_work(release, name, tmp_path, capsys):
    run = RUNS[release][name]
    record = read_model(Path(run["model"]))
    path, holder, array = next(one for one in arrays_in(record) if one[2].dtype.kind == "f")
    holder[path[-1]] = with_first(array, np.nan)
    store.write(tmp_path / "model.h5", record, "model")
    words = ["predict", tmp_path / "model.h5", run["input"]]
    if name == "segment-objects":
        words = ["diagnose", "new/cells/sheet.tsv", "--set=folds=2", f"--set=cells.detector={words[1]}"]
    assert cli.main([*map(str, words), "-o", str(tmp_path / "out")]) == 2
    assert f"model.h5: damaged; {'/'.join(map(str, path))} holds NaN" in capsys.readouterr().err
    assert not list(tmp_path.glob("out/work/*/records"))
