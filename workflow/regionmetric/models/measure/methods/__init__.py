"""The methods that classify objects from clicks: a file each, and this table.

model: a dataclass of arrays with `fit(training, settings)` and `chances(objects, rows)`, which gives
    (rows, classes); see `classes/objects.py`. `SHAPES` is its table for `files.shapes`.
"""

from functools import partial

from regionmetric.models.method import Method

DEFAULT = "nime-plus"

_line = partial(Method, __name__, reads=("seed",))

METHODS = {
    "nime-plus": _line(model="plus:Plus"),
    "nime-ck": _line(model="nime:Nime", reads=("seed", "cells.neighbours", "nime", "kernels")),
    "forest": _line(model="forest:Forest", reads=("seed", "cells.neighbours")),
}
