"""How a model's training images looked, and the ways in which another image does not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.models.warning import ResultWarning
from regionmetric.regions.appearance import Appearance

# How far beyond the training images an image may lie, in the units of each field.
_SLACK = Appearance(size=0.15, sharpness=0.15, strength=0.35, hue=15, foreign=0.25, ink=0.01, outlines=1.25)
_SIZES = (0.45, 0.7)  # octaves from the middle: nearer is never another magnification, and farther always is
_TAILS = 2  # per cent of the training images at each end, which may be faulty themselves
_FEWEST = (5, 50)
_HEAVY_BLUR = 0.25  # octaves of sharpness under the lowest that is not warned of
_MUCH_INK = 0.015  # of the tissue, beyond the most that is not warned of


class Doubt(NamedTuple):
    warning: ResultWarning
    grave: bool = False
    """Whether it leaves no ground for a call."""


@dataclass(frozen=True)
class Usual:
    """The looks are None if no feature comes from an image."""

    fewest_cells: float
    low: Appearance | None
    middle: Appearance | None
    high: Appearance | None

    @classmethod
    def of(cls, images: Sequence[CellFeatures], copies: Sequence[CellFeatures]) -> Self:
        """The `copies` that the model learned from widen the ranges of sharpness and stain."""
        fewest = float(np.clip(np.percentile([len(cells) for cells in images], _TAILS) / 2, *_FEWEST))
        if not (looks := [cells.look for cells in images if cells.look]):
            return cls(fewest, None, None, None)
        low, middle, high = np.percentile(looks, [_TAILS, 50, 100 - _TAILS], axis=0)
        # A few training images with ink or heavy blur must not make those usual.
        faults = np.isin(Appearance._fields, ("foreign", "ink", "outlines"))
        low = np.where(faults, middle, low) - _SLACK
        high = np.where(faults, middle, high) + _SLACK
        low[0] = middle[0] - np.clip(middle[0] - low[0], *_SIZES)
        high[0] = middle[0] + np.clip(high[0] - middle[0], *_SIZES)
        if altered := [cells.look for cells in copies if cells.look]:
            lowest, highest = np.percentile(altered, [_TAILS, 100 - _TAILS], axis=0)
            learned = np.isin(Appearance._fields, ("sharpness", "strength", "hue"))
            low = np.where(learned, np.minimum(low, lowest), low)
            high = np.where(learned, np.maximum(high, highest), high)
        return cls(fewest, *(Appearance(*values.tolist()) for values in (low, middle, high)))

    def joined(self, other: Self) -> Self:
        """What is usual in either."""
        if not (self.low and self.high and other.low and other.high):
            return self
        return replace(
            self,
            fewest_cells=min(self.fewest_cells, other.fewest_cells),
            low=Appearance(*map(min, self.low, other.low)),
            high=Appearance(*map(max, self.high, other.high)),
        )

    def doubts(self, cells: CellFeatures) -> list[Doubt]:
        doubts = list(self._of_look(cells.look, cells.calibrated)) if cells.look else []
        if len(cells) < self.fewest_cells:
            doubts.append(Doubt(ResultWarning("too few cells", f"only {len(cells)}")))
        return doubts

    def _of_look(self, look: Appearance, calibrated: bool) -> Iterator[Doubt]:
        low, middle, high = self.low, self.middle, self.high or _SLACK
        if look.foreign > max(high.foreign, 0.4):
            detail = f"{look.foreign:.0%} of the tissue has other colours than the training images"
            yield Doubt(ResultWarning("not H&E", detail), grave=True)
            return
        if look.ink > high.ink:
            detail = f"ink, dirt or another stain covers {look.ink:.0%} of the tissue"
            yield Doubt(ResultWarning("pen marks", detail), grave=look.ink > high.ink + _MUCH_INK)
        if low is None or middle is None:
            return
        if look.outlines < low.outlines or look.sharpness < low.sharpness - _HEAVY_BLUR:
            yield Doubt(ResultWarning("focus", "far more blurred than the training images"), grave=True)
        elif look.sharpness < low.sharpness:
            yield Doubt(ResultWarning("focus", "more blurred than the training images"))
        # Large nuclei are also a sign of cancer, so a known pixel size is doubted only beyond that.
        trusted = calibrated and abs(look.size - middle.size) < _SIZES[1]
        if not (low.size <= look.size <= high.size or trusted):
            advice = "check the pixel size and the kind of tissue" if calibrated else "give the pixel size"
            factor = 2 ** (look.size - middle.size)
            detail = f"the nuclei look {factor:.1f} times as wide as in the training images, so {advice}"
            yield Doubt(ResultWarning("scale", detail))
        if not low.strength <= look.strength <= high.strength:
            way = "paler" if look.strength < low.strength else "darker"
            yield Doubt(ResultWarning("stain", f"{way} than the training images"))
        if not low.hue <= look.hue <= high.hue:
            way = "redder" if look.hue < low.hue else "bluer"
            yield Doubt(ResultWarning("stain", f"{way} than the training images"))
