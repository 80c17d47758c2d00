"""What a model's training images were like, and the ways in which another image is not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from regionmetric.models.diagnose.features import CellFeatures
from regionmetric.models.diagnose.measurements import trait_of
from regionmetric.models.warning import ResultWarning
from regionmetric.regions.appearance import Appearance

# How far beyond the training images an image may lie, in the units of each field.
_SLACK = Appearance(size=0.15, sharpness=0.15, strength=0.35, hue=15, foreign=0.25, ink=0.01)
_SIZES = (0.45, 0.7)  # octaves from the middle: nearer is never another magnification, and farther always is
_TAILS = 2  # per cent of the training images at each end, which may be faulty themselves
_FEWEST = (5, 50)
_FLOOR = 0.1  # added to a feature's variance between images, in units of that between cells
_FARTHER = 1.6


@dataclass(frozen=True)
class Usual:
    """The looks are None if no feature comes from an image."""

    fewest_cells: float
    low: Appearance | None
    middle: Appearance | None
    high: Appearance | None
    profile: NDArray[np.floating] | None
    """(2, features): the mean and spread, between images, of the means of their cells' scaled features."""
    farthest: float
    """The largest usual distance from that mean."""

    @classmethod
    def of(cls, images: Sequence[CellFeatures], profiles: NDArray[np.floating], originals: int) -> Self:
        """The first `originals` of the `images` are as given, and the others their coarse copies."""
        counts = [len(cells) for cells in images[:originals]]
        fewest = float(np.clip(np.percentile(counts, _TAILS) / 2, *_FEWEST))
        profile = np.array([profiles.mean(axis=0), np.sqrt(profiles.var(axis=0) + _FLOOR)])
        distances = np.sqrt((((profiles - profile[0]) / profile[1]) ** 2).mean(axis=1))
        # A few images lie nearer to their own mean than a new one will.
        farthest = _FARTHER * (1 + 2 / originals) * max(float(np.percentile(distances, 100 - _TAILS)), 0.6)
        if not (looks := [cells.look for cells in images if cells.look]):
            return cls(fewest, None, None, None, profile, farthest)
        low, middle, high = np.percentile(looks, [_TAILS, 50, 100 - _TAILS], axis=0)
        low, high = low - _SLACK, high + _SLACK
        low[0] = middle[0] - np.clip(middle[0] - low[0], *_SIZES)
        high[0] = middle[0] + np.clip(high[0] - middle[0], *_SIZES)
        low, middle, high = (Appearance(*values.tolist()) for values in (low, middle, high))
        return cls(fewest, low, middle, high, profile, farthest)

    def doubts(
        self, cells: CellFeatures, profile: NDArray[np.floating], names: Sequence[str]
    ) -> tuple[ResultWarning, ...]:
        """`profile` is the mean of the cells' scaled features `names`."""
        doubts = list(self._of_look(cells.look, cells.calibrated)) if cells.look else []
        if len(cells) < self.fewest_cells:
            doubts.append(ResultWarning("too few cells", f"only {len(cells)}"))
        if self.profile is not None and not doubts:
            apart = np.abs(profile - self.profile[0]) / self.profile[1]
            if np.sqrt((apart**2).mean()) > self.farthest:
                trait = trait_of(names[apart.argmax()])[0]
                detail = f"unlike those of the training images, most of all in {trait}"
                doubts.append(ResultWarning("unfamiliar cells", detail))
        return tuple(doubts)

    def _of_look(self, look: Appearance, calibrated: bool) -> Iterator[ResultWarning]:
        low, middle, high = self.low, self.middle, self.high or _SLACK
        if look.foreign > max(high.foreign, 0.4):
            detail = f"{look.foreign:.0%} of the tissue has other colours than the training images"
            yield ResultWarning("not H&E", detail)
            return
        if look.ink > high.ink:
            yield ResultWarning(
                "pen marks", f"ink, dirt or another stain covers {look.ink:.0%} of the tissue"
            )
        if low is None or middle is None:
            return
        # Large nuclei are also a sign of cancer, so a known pixel size is doubted only beyond that.
        trusted = calibrated and abs(look.size - middle.size) < _SIZES[1]
        if not (low.size <= look.size <= high.size or trusted):
            advice = "check the pixel size and the kind of tissue" if calibrated else "give the pixel size"
            factor = 2 ** (look.size - middle.size)
            detail = f"the nuclei look {factor:.1f} times as wide as in the training images, so {advice}"
            yield ResultWarning("scale", detail)
        if look.sharpness < low.sharpness:
            yield ResultWarning("focus", "more blurred than the training images")
        if not low.strength <= look.strength <= high.strength:
            way = "paler" if look.strength < low.strength else "darker"
            yield ResultWarning("stain", f"{way} than the training images")
        if not low.hue <= look.hue <= high.hue:
            way = "redder" if look.hue < low.hue else "bluer"
            yield ResultWarning("stain", f"{way} than the training images")
