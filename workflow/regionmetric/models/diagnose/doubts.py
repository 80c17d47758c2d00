"""What a model's training images were like, and the ways in which another image is not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from regionmetric.models.diagnose.measurements import trait_of
from regionmetric.models.diagnose.tissue import Tissue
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
    """The defaults are for a model of format 1, which knows nothing of its training images."""

    fewest_cells: float = 10
    low: Appearance | None = None
    middle: Appearance | None = None
    high: Appearance | None = None
    profile: NDArray[np.floating] | None = None
    """(2, features): the mean and spread, between images, of the means of their cells' scaled features."""
    farthest: float = 0
    """The largest usual distance from that mean."""

    @classmethod
    def of(cls, tissues: Sequence[Tissue], profiles: NDArray[np.floating], originals: int) -> Self:
        """The first `originals` of the tissues are the images, and the others their coarse copies."""
        counts = [len(tissue) for tissue in tissues[:originals]]
        fewest = float(np.clip(np.percentile(counts, _TAILS) / 2, *_FEWEST))
        profile = np.array([profiles.mean(axis=0), np.sqrt(profiles.var(axis=0) + _FLOOR)])
        distances = np.sqrt((((profiles - profile[0]) / profile[1]) ** 2).mean(axis=1))
        # A few images lie nearer to their own mean than a new one will.
        farthest = _FARTHER * (1 + 2 / originals) * max(float(np.percentile(distances, 100 - _TAILS)), 0.6)
        if not (looks := [tissue.look for tissue in tissues if tissue.look]):
            return cls(fewest, profile=profile, farthest=farthest)
        low, middle, high = np.percentile(looks, [_TAILS, 50, 100 - _TAILS], axis=0)
        low, high = low - _SLACK, high + _SLACK
        low[0] = middle[0] - np.clip(middle[0] - low[0], *_SIZES)
        high[0] = middle[0] + np.clip(high[0] - middle[0], *_SIZES)
        low, middle, high = (Appearance(*values.tolist()) for values in (low, middle, high))
        return cls(fewest, low, middle, high, profile, farthest)

    def doubts(self, tissue: Tissue, profile: NDArray[np.floating], names: Sequence[str]) -> list[str]:
        """Each starts with its kind. `profile` is the mean of the cells' scaled features `names`."""
        found = self._of_look(tissue.look, tissue.calibrated) if tissue.look else []
        if len(tissue) < self.fewest_cells:
            found.append(f"too few cells: only {len(tissue)}")
        if self.profile is not None and not found:
            apart = np.abs(profile - self.profile[0]) / self.profile[1]
            if np.sqrt((apart**2).mean()) > self.farthest:
                trait = trait_of(names[apart.argmax()])[0]
                found.append(f"unfamiliar cells: unlike those of the training images, most of all in {trait}")
        return found

    def _of_look(self, look: Appearance, calibrated: bool) -> list[str]:
        low, middle, high, found = self.low, self.middle, self.high or _SLACK, []
        if look.foreign > max(high.foreign, 0.4):
            return [f"not H&E: {look.foreign:.0%} of the tissue has other colours than the training images"]
        if look.ink > high.ink:
            found.append(f"pen marks: ink, dirt or another stain covers {look.ink:.0%} of the tissue")
        if low is None or middle is None:
            return found
        # Large nuclei are also a sign of cancer, so a known pixel size is doubted only beyond that.
        if not low.size <= look.size <= high.size and not (
            calibrated and abs(look.size - middle.size) < _SIZES[1]
        ):
            advice = "check the pixel size and the kind of tissue" if calibrated else "give the pixel size"
            found.append(
                f"scale: the nuclei look {2 ** (look.size - middle.size):.1f} times as wide as in the "
                f"training images, so {advice}"
            )
        if look.sharpness < low.sharpness:
            found.append("focus: more blurred than the training images")
        if not low.strength <= look.strength <= high.strength:
            way = "paler" if look.strength < low.strength else "darker"
            found.append(f"stain: {way} than the training images")
        if not low.hue <= look.hue <= high.hue:
            found.append(f"stain: {'redder' if look.hue < low.hue else 'bluer'} than the training images")
        return found
