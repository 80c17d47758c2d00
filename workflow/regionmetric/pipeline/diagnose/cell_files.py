"""Scored cells as the rows of a table and as GeoJSON features."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from regionmetric.files.marks.geojson import cell_features
from regionmetric.pipeline.diagnose.overlay import class_colours
from regionmetric.pipeline.diagnose.records import Shapes


def cell_outputs(
    cells: Shapes, classes: Sequence[str], shares: np.ndarray | None, call: str = "", measured: bool = True
) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    """The table's columns and the features, which carry the measurements if `measured`.

    Cells go out in the order in which they came. A method that only scores images gives each the
    image's `call`, and no score.
    """
    order = np.argsort(cells.numbers)
    blank = [""] * len(order)
    called, scores = [call] * len(order), {"score": np.full(len(order), np.nan)}
    if shares is not None:
        shares = shares[order].astype(float).round(5)
        called = [classes[best] for best in shares.argmax(axis=1).tolist()]
        scores = {"score": shares[:, 1] if len(classes) == 2 else shares.max(axis=1)}
        if len(classes) > 2:
            scores |= {f"score_{label}": shares[:, code] for code, label in enumerate(classes)}
    centres, outlines = cells.centres[order].round(3), cells.outlines
    measurements = dict(zip(cells.columns, _significant(cells.measurements[order]).T, strict=True))
    table = {"cell": cells.numbers[order], "x": centres[:, 0], "y": centres[:, 1]}
    table |= {"label": blank if cells.labels is None else cells.labels[order].tolist(), "predicted": called}  # type: ignore[dict-item]
    carried = scores | measurements if measured else scores
    features = cell_features(
        centres, [outlines[cell] for cell in order], called, carried, class_colours(classes)
    )
    return table | scores | measurements, features


def _significant(values: np.ndarray) -> np.ndarray:
    """Rounded to five digits, so that they print briefly."""
    values = values.astype(float)
    with np.errstate(all="ignore"):
        digits = np.nan_to_num(4 - np.floor(np.log10(np.abs(values))), nan=0, posinf=0, neginf=0)
        powers = 10.0 ** digits.clip(0, 22)
        return np.rint(values * powers) / powers
