"""The constants of nime-plus. They are not settings; the ablation switches the parts off through them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """Weights are in log-odds; 0 switches a part off."""

    kernels: tuple[str, ...] = ("dp",)
    """The kernels that the metric is learned on."""
    bandwidth: float = 0.7
    """Times `kernels.bandwidth`."""
    examples: int = 80
    """The most regions of a class to learn from."""
    appearance: float = 1.0
    """Weight of the SVM's margin in the learned space."""
    geodesic: float = 1.0
    """Weight of the log geodesic distance to a class's strokes."""
    balance: float = 0.5
    """How far a class with few strokes is excused for its longer distances."""
    region_smoothness: float = 0.0
    """Cost of a border one region long, between regions that look the same. Only `from_scores` uses it."""
    connected: bool = True
    """Drop the parts of the object that touch none of its strokes."""
    persistence: float = 0.5
    """Weight of what a box alone found, once strokes correct it."""

    refine: bool = True
    """False keeps the borders of the superpixels."""
    loyalty: float = 0.0
    """Weight of the class of a pixel's region, which decides where only texture tells classes apart."""
    local_colour: float = 0.5
    """Weight of the colours of the regions around a pixel."""
    global_colour: float = 1.0
    """Weight of each class's colour histogram."""
    stroke_pull: float = 1.0
    """Weight of lying right beside a stroke."""
    trimap_pull: float = 2.5
    """Weight of the log distance to a trimap's known areas."""
    pixel_smoothness: float = 5.0
    """Cost of a border between two pixels of the same colour."""


OF_MODELS = Recipe(region_smoothness=2.0, loyalty=0.5)
"""For a photo without strokes, as saved models of regions have always predicted."""
