"""The methods that classify objects from clicks: a file each, and this table.

model: a dataclass of arrays with `fit(training, settings)` and `chances(objects)`; see `classes/objects.py`.
    `chances` gives (n, classes) for the objects of one picture, and `SHAPES` is its table for `files.shapes`.
"""

from functools import partial

from regionmetric.models.method import Method

DEFAULT = "forest"

_line = partial(Method, __name__, reads=("seed",))

METHODS = {
    "nime-ck": _line(model="nime:Nime", reads=("seed", "cells.neighbours", "nime", "kernels")),
    "forest": _line(model="forest:Forest", reads=("seed", "cells.neighbours")),
}
