"""Reading a picture on the scale of the painted ones.

A picture is taken as it is unless it looks more like the painted ones under another exposure: one gain for
all its channels, and a black level for each.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from regionmetric.picture.hot_pixels import despeckle
from regionmetric.picture.survey import Levels, Survey, thinned

_GREATEST_GAIN = 6.0
_LEAST_GAIN = 0.1
_LEAST_GAIN_ON_THE_SAME_GROUND = 0.25
_DARKER = 0.8  # the share of the painted black below which a ground has changed
_NEAR = 0.2  # in spans
_SPIKE = 2.0  # a pixel that stands out from its neighbours by this many spans is hot or dead
_DUSTY = 2.5  # the factor by which dust may raise the gain
_PRIOR = 0.1  # the share by which a correction must bring a picture nearer to the painted ones
_PULL = 0.3  # and by how much more for each unit of log gain, up to half a one, away from the ground's
_STEP = 0.25  # between the logarithms of the gains that are tried
_FAMILIAR = 0.3  # the usual distance of an ordinary picture's blocks from the painted ones
_FOREIGN = 0.5  # the distance beyond which a block is like none of them

_PAINTED = "the pictures that the model learned from"
_CHECK = "check its bit depth and exposure"


@dataclass(frozen=True)
class ExposureOptions:
    """`absolute` is for users. `tail` is a constant, which a model keeps."""

    absolute: bool = False
    """No picture's exposure is corrected."""
    tail: float = 1.0
    """Per cent of the values that lie below a picture's black, and above its white."""


@dataclass(frozen=True)
class Exposure:
    """The (c,) values of one picture that stand for the black of the painted ones, and for their span."""

    black: np.ndarray
    span: np.ndarray
    warning: str | None = None
    """Why the model cannot account for the picture, if it cannot."""

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """(h, w, c) in the file's units -> (c, h, w) float32: black at 0, white at 1, no hot pixels."""
        out = np.empty((pixels.shape[2], *pixels.shape[:2]), np.float32)
        for channel, plane in enumerate(out):
            plane[:] = (pixels[..., channel] - self.black[channel]) / self.span[channel]
            despeckle(plane, _SPIKE)
        return out

    def with_gain(self, factor: float, ground: np.ndarray) -> Self:
        """The exposure with `factor` times the span, under which the (c,) `ground` is read the same."""
        return replace(self, black=ground - factor * (ground - self.black), span=factor * self.span)

    def scaled(self, blocks: np.ndarray) -> np.ndarray:
        """A survey's (n, c, 4) `blocks` with black at 0 and white at 1."""
        return ((blocks - np.outer(self.black, [1, 1, 1, 0])) / self.span[:, None]).astype(np.float32)


@dataclass(frozen=True)
class Reference(Levels):
    """What the painted pictures look like."""

    blocks: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 4), np.float32))
    """(n, c, 4), with black at 0 and white at 1. Without any, the levels alone decide on a correction."""

    @classmethod
    def of(
        cls, surveys: Sequence[Survey], kinds: Sequence[Hashable], options: ExposureOptions
    ) -> tuple[Self, list[Exposure]]:
        """The reference of the painted pictures, and the exposure under which each is learned from.

        A picture is only evened out with those of its kind, which have the same classes painted. Otherwise
        the difference in brightness may be what tells the classes apart.
        """
        alike = defaultdict(list)
        for survey, kind in zip(surveys, kinds, strict=True):
            alike[kind].append(survey.levels[0])
        gains, offsets, levels = [], [], []
        for survey, kind in zip(surveys, kinds, strict=True):
            usual, own = cls(**vars(Levels.typical(alike[kind]))), survey.levels[0]
            exposure = usual.exposure(replace(survey, levels=(own,)), options)
            gain = exposure.span / usual.span
            offset = exposure.black - gain * usual.black
            gains.append(gain)
            offsets.append(offset)
            black, median = (own.black - offset) / gain, (own.median - offset) / gain
            levels.append(Levels(black, own.span / gain, median, own.blank))
        typical = Levels.typical(levels)
        exposures = [
            Exposure(gain * typical.black + offset, gain * typical.span)
            for gain, offset in zip(gains, offsets, strict=True)
        ]
        blocks = [exposure.scaled(own.blocks) for exposure, own in zip(exposures, surveys, strict=True)]
        return cls(**vars(typical), blocks=thinned(np.concatenate(blocks))), exposures

    def exposure(self, survey: Survey, options: ExposureOptions, classes: int = 2) -> Exposure:
        """The exposure under which to read a picture, for a model with so many `classes`."""
        unchanged = Exposure(self.black, self.span)
        corrections = self._corrections(survey)
        best = corrections[0]
        gain = best.span.mean() / self.span.mean()
        # The part of that gain which the ground bears out.
        expected = np.clip(np.median(self._grounds(survey.levels[0])), min(gain, 1), max(gain, 1))
        if len(self.blocks):
            if len(survey.blocks) and not all(levels.blank.all() for levels in survey.levels):
                best = self._most_familiar(corrections, expected, survey)
        elif classes > 2 and len(self.black) == 1:
            # Brightness alone may tell these classes apart.
            best = best.with_gain(expected / gain, survey.levels[0].median)
        return replace(unchanged, warning=best.warning) if options.absolute else best

    def _grounds(self, own: Levels) -> np.ndarray:
        """(c,): a picture's black as a multiple of the painted one."""
        return np.divide(own.black, self.black, out=np.ones(len(self.black)), where=self.black > 0)

    def _corrections(self, survey: Survey) -> list[Exposure]:
        """What the picture's levels suggest, the likeliest first."""
        matched = [one for levels in survey.levels if (one := self._matched(levels, survey.colour))]
        if not matched:
            return [self._without_signal(survey.levels[0])]
        gains = [one.span.mean() / self.span.mean() for one in matched]
        # Where a few blocks far outshine the rest, they are dust if the rest needs the smaller change.
        if gains[1:] and gains[0] > _DUSTY * gains[1] and gains[0] * gains[1] > 1:
            return matched[1:] + matched[:1]
        return matched

    def _most_familiar(self, corrections: Sequence[Exposure], expected: float, survey: Survey) -> Exposure:
        """The exposure under which a picture's blocks look most like painted ones.

        It is no change, one of the `corrections`, or the first of them with a part of its gain. The prior
        favours no change, and then the `expected` gain.
        """
        first = corrections[0]
        gain = first.span.mean() / self.span.mean()
        candidates = [Exposure(self.black, self.span, first.warning), *corrections]
        priors = [0, _PRIOR, *[2 * _PRIOR] * len(corrections[1:])]

        def distance(exposure: Exposure) -> float:
            return float(np.log(_distances(exposure.scaled(survey.blocks), self.blocks)).mean())

        if not (survey.colour or first.warning):
            # From a little beyond no change to the whole gain.
            start = np.exp(_STEP if gain < 1 else -_STEP) / gain
            factors = np.geomspace(start, 1, int(abs(np.log(start)) / _STEP) + 2)
            parts = [first.with_gain(factor, survey.levels[0].median) for factor in factors]
            # Only a gain that fits better than those beside it is a reading of its own.
            fits = [np.inf, *map(distance, parts)]
            for place, part in enumerate(parts[:-1], 1):
                if fits[place] < min(fits[place - 1], fits[place + 1]):
                    candidates.append(part)
                    priors.append(_PRIOR)
        gains = np.array([one.span.mean() / self.span.mean() for one in candidates])
        distances = [distance(one) for one in candidates]
        number = int(
            np.argmin(np.add(distances, priors) + _PULL * np.abs(np.log(gains / expected)).clip(max=0.5))
        )
        best, scaled = candidates[number], candidates[number].scaled(survey.blocks)
        if number == 0 and distances[0] < np.log(_FAMILIAR):
            return replace(best, warning=None)
        # One channel may well be new, as that of a negative control is.
        by_channel = (_distances(scaled[:, [c]], self.blocks[:, [c]]) for c in range(len(self.black)))
        if not best.warning and all(np.quantile(one, 0.1) > _FOREIGN for one in by_channel):
            return replace(best, warning=f"under no exposure does it look like {_PAINTED}")
        return best

    def _matched(self, own: Levels, colour: bool) -> Exposure | None:
        """The exposure that brings a picture's levels to the painted ones. None if they show no signal."""
        gains = own.span / (self.span.mean() if colour else self.span)
        grounds = self._grounds(own)
        # Faint structure on an unchanged ground is likelier to be the glow of a negative sample.
        least = np.where(grounds < _DARKER, _LEAST_GAIN, _LEAST_GAIN_ON_THE_SAME_GROUND)
        usable = gains[self._has_signal(own) & (gains >= least)]
        if not usable.size:
            return None
        # A channel is also dim where its stain is absent, so where channels disagree the ground decides.
        gain = np.clip(np.median(grounds), usable.min(), usable.max())
        offset = own.black - gain * self.black
        # Where black has changed its colour and white has not, a stain is missing on a bright ground.
        at_white = own.white(colour) - gain * self.white(colour)
        if np.ptp(offset) > 2 * np.ptp(at_white) + _NEAR * gain * self.span.mean():
            offset = at_white
        brightness = max(
            usable.max() / min(gain, 1), np.abs(own.black).max() / np.abs(self.white(colour)).max()
        )
        warning = f"it is {brightness:.0f} times as bright as {_PAINTED}; {_CHECK}"
        return Exposure(
            gain * self.black + offset, gain * self.span, warning if brightness > _GREATEST_GAIN else None
        )

    def _without_signal(self, own: Levels) -> Exposure:
        """Such a picture is not stretched. Unless it lies at a painted level, it is moved to the median."""
        levels = np.array([self.black, self.median, self.black + self.span])
        known = np.abs(own.median - levels).min(axis=0) <= _NEAR * self.span
        shift = np.where(known, 0, own.median - self.median)
        faint = (own.span / self.span)[self._has_signal(own)]
        warning = None
        if faint.size:
            warning = (
                f"it has only {faint.max():.1%} of the contrast of {_PAINTED}; unless it is empty, {_CHECK}"
            )
        elif (np.abs(shift) > self.span).any():
            warning = f"it is blank, and far brighter or darker than {_PAINTED}; {_CHECK}"
        return Exposure(self.black + shift, self.span, warning)

    def _has_signal(self, own: Levels) -> np.ndarray:
        """(c,) bool. Smoothed noise and the glow of a medium have structure, but faint and symmetric."""
        own_skew, painted_skew = (np.abs((one.median - one.black) / one.span - 0.5) for one in (own, self))
        faint = np.where(self._grounds(own) < _DARKER, _NEAR, 0.6)
        is_noise = (own.span < faint * self.span) & (own_skew < 0.15) & (painted_skew > 0.25)
        return ~(own.blank | self.blank | is_noise)


def _distances(blocks: np.ndarray, painted_blocks: np.ndarray) -> np.ndarray:
    """For each block, the distance within which a twentieth of the painted ones lie; at least 0.1."""
    own, painted = _looks(blocks), _looks(painted_blocks)
    squares = np.square(own).sum(axis=1)[:, None] + np.square(painted).sum(axis=1) - 2 * own @ painted.T
    rank = len(painted) // 20
    nearest = np.partition(squares, rank, axis=1)[:, rank] / blocks.shape[1]
    return np.sqrt(np.maximum(nearest, 0) + 0.01)


def _looks(blocks: np.ndarray) -> np.ndarray:
    """(n, 5 c). Contrasts are logarithms, so that flattening a picture does not make it more familiar."""
    contrasts = np.stack([blocks[..., 2] - blocks[..., 0] + 0.05, blocks[..., 3] + 0.02], axis=2)
    return np.concatenate([blocks[..., :3], np.log(contrasts) / 2], axis=2, dtype=float).reshape(
        len(blocks), -1
    )
