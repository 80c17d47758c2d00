"""The pinned archives, and the models in them."""

import json
import tarfile
from pathlib import Path

import pytest

_DATA = Path(__file__).parents[1] / "data"
ARCHIVES = {number: _DATA / f"format-{number}/release.tar.xz" for number in (1, 2, 3)}
ARCHIVES["2-more"] = _DATA / "format-2/more.tar.xz"
ARCHIVES["3-measure"] = _DATA / "format-3/measure.tar.xz"
RUNS = {}
for release, path in ARCHIVES.items():
    with tarfile.open(path) as packed:
        RUNS[release] = json.load(packed.extractfile("./runs.json"))


def needs_network(name):
    return "dinov2" in name


MODELS = [
    pytest.param(release, name, marks=[pytest.mark.deep] if needs_network(name) else [])
    for release, runs in RUNS.items()
    for name in runs
]
