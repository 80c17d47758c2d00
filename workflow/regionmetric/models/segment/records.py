"""What a network sees in a photo, and what a model makes of its regions."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Level:
    """A (rows, columns, d) grid of features that covers a photo, as bytes with a range for each channel."""

    codes: np.ndarray
    low: np.ndarray
    step: np.ndarray


@dataclass(frozen=True)
class Embedding:
    """What the network `kind` sees in a photo. The last level describes the regions."""

    kind: str
    levels: list[Level]


@dataclass(frozen=True)
class RegionScores:
    """What a model makes of a photo's regions. Classes are numbered by their position in its class ids."""

    embedding: np.ndarray
    """(n, r) float32."""
    scores: np.ndarray
    """(n, k) float32; higher is likelier."""
    classes: np.ndarray
    """(n,)."""
