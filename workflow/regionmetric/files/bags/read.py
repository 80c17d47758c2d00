"""Reading bags in any layout."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.bags import arff, classic, matlab, table
from regionmetric.files.bags.bag_set import BagSet
from regionmetric.files.bags.layouts import files_of, layout_of, xml_of
from regionmetric.files.pictures.fingerprints import of_arrays


def read_bags(
    path: Path, matlab_instances: str = "auto", columns: Sequence[str] | None = None, width: int | None = None
) -> BagSet:
    """Read bags in any layout.

    To predict, give the model's `width` and, if its features have names, their `columns`. Labels may then be
    absent, named features are matched by name, and others by position.
    """
    layout, predicting = layout_of(path), width is not None
    if layout == "table":
        bags = table.read_bag_table(path, columns, need_labels=not predicting)
    elif layout == "mil":
        bags = table.read_mil_table(path)
    elif layout == "arff":
        bags = arff.read_arff(path, xml_of(path))
    elif layout == "matlab":
        bags = matlab.read_matlab(path, matlab_instances, width)
    elif layout in ("corel", "saiapr"):
        folder = files_of(path)[0].parent
        bags = classic.read_corel(folder) if layout == "corel" else classic.read_saiapr(folder)
    else:
        raise InputError(f"{path}: these are images, where ready-made bags are needed.")
    return bags if width is None else bags.matched(path, columns, width)


def outline(path: Path, options: dict[str, Any], *_: str) -> dict[str, Any]:
    """All of `read_bags(path, **options)` but the features, as JSON values.

    Further arguments are the digests of the other files read, so that a remembered outline follows them.
    """
    bags = read_bags(path, **options)
    values = np.split(bags.instances.astype(np.float32), bags.starts[1:-1])
    fingerprints = [of_arrays([bag]) for bag in values]
    items = zip(bags.ids, bags.labels, bags.groups, bags.folds, bags.rows, fingerprints, strict=True)
    instances, width = bags.instances.shape
    return {"items": list(map(list, items)), "instances": instances, "width": width, "columns": bags.columns}
