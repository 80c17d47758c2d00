"""The cells of one image, as a user's file gives them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from regionmetric.errors import InputError, warn
from regionmetric.limits import MAX_CELLS
from regionmetric.text import NO_VALUE, positions_of, usual_spellings, word_key


@dataclass(frozen=True)
class Cells:
    """n cells, in the file's order."""

    path: Path
    xy: np.ndarray
    """(n, 2) float64 centres in pixels, from the top left."""
    labels: list[str] | None = None
    """Each cell's class, "" if it has none; None if no cell has one."""
    columns: tuple[str, ...] = ()
    """The names of the measurements. Positions, ids and columns of text are not among them."""
    measurements: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """(n, columns) float64, NaN where the file has no finite number."""
    outlines: list[np.ndarray | None] | None = None
    """Each cell's (k, 2) polygon of x, y, not closed, or None for a point. The nucleus, if one is given."""
    label_image: np.ndarray | None = None
    """(h, w) int32, in which cell i has the value i + 1."""
    row_numbers: Sequence[int] | None = None
    """Where each cell stands in a table."""
    gaps: bool = False
    """Whether the program that wrote it routinely leaves some measurements out, as QuPath does."""
    ids: np.ndarray | None = None
    """Whole numbers or text, if a table gives each cell an id of its own."""

    def __len__(self) -> int:
        return len(self.xy)

    def select(self, names: Sequence[str], allow_missing: bool = False) -> np.ndarray:
        """The (n, names) measurements, matched by name. Missing names and values are listed in an error."""
        if not len(self):
            return np.empty((0, len(names)))
        positions = positions_of(self.path, names, self.columns, "measurements")
        values = self.measurements.reshape(len(self), len(self.columns))[:, positions]
        if not allow_missing and len(gaps := np.argwhere(np.isnan(values))):
            kind = "row" if self.row_numbers else "cell"
            numbers = self.row_numbers or range(1, len(self) + 1)
            places = [f"{kind} {numbers[i]}, column {names[j]!r}" for i, j in gaps[:8]]
            more = f"; and {len(gaps) - 8:,} more" if len(gaps) > 8 else ""
            raise InputError(
                f"{self.path}: text, NaN or nothing in place of a number: {'; '.join(places)}{more}."
            )
        return values


def check_count(path: Path, count: int) -> None:
    """Refuse more cells than one image may have."""
    if count > MAX_CELLS:
        raise InputError(f"{path}: {count:,} cells is over the limit of {MAX_CELLS:,} an image. Cut it up.")


def check_one_plane(path: Path, planes: Collection[object]) -> None:
    if len(planes) > 1:
        raise InputError(
            f"{path}: the cells lie in {len(planes)} planes or time points. Export those of one."
        )


def warn_of_regions(path: Path, count: int) -> None:
    if count:
        warn(
            f"{path}: annotations that are regions, {count:,} here, are not read as cells. To learn "
            "from them, list their file in the sheet's column `regions`."
        )


def tidy_labels(labels: Sequence[str]) -> list[str] | None:
    """The labels in their usual spelling, or None if all are blank. `NA` and its likes are blank."""
    usual = usual_spellings(labels)
    usual |= {label: "" for label in usual if word_key(label) in NO_VALUE}
    return [usual[label] for label in labels] if any(usual.values()) else None
