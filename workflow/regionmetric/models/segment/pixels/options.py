"""All that steers the pixel model. A model keeps the options that it was fitted with."""

from dataclasses import dataclass

from regionmetric.picture.exposure import ExposureOptions


@dataclass(frozen=True)
class PixelOptions(ExposureOptions):
    """`absolute` is for users. The other fields are the method's constants; lengths are in pixels."""

    scales: tuple[float, ...] = (0.8, 1.6, 3.2, 6.4)
    hidden: tuple[int, ...] = (32, 16)
    steps: int = 1200
    gain_jitter: tuple[float, float] = (0.15, 0.2)
    offset_jitter: tuple[float, float] = (0.15, 0.04)
    """Deviations in training, of log gain and of the offset in spans: common to the channels, and of each."""
    feature_noise: float = 0.35
    coarse_noise: float = 0.45
    """Further noise on the coarsest scale, of which a stroke holds few independent samples."""
    widened: float = 0.1
    """The share of the examples that are shown as if their object were several times as wide."""
    moved: float = 0.1
    """The share that is shown in other surroundings."""
    sensor_noise: float = 0.2
    """In spans. Some examples come from a copy with this much noise. Strokes on even areas show no slopes,
    and the model would take any slope for another class."""
    noisy_share: float = 0.2
    unpainted: float = 1.0
    """The weight of the unpainted pixels, under the labels that the model gives them, against the strokes."""
    prior: float = 0.25
    """The power of the classes' estimated shares that multiplies the second network's odds."""
    deep_components: int = 32
    deep_noise: float = 2.0
    """Large, since deep features tell the few painted pictures by heart, and then fail on others."""

    smoothing: float = 1.2
    region_size: int = 8
    region_rounds: int = 3
    compactness: float = 0.3
    reach: float = 20.0
    """The deviation of the Gaussian over which regions are neighbours."""
    likeness: float = 0.3
    """The squared distance in the learned metric at which a neighbour's vote falls to 1 / e."""
    neighbour_vote: float = 0.75
    plane_vote: float = 1.0
    """Weights against the pixel's own 1: of its region with its neighbours, and of each adjacent plane."""
    twin_vote: float = 5.0
    """The power of the neighbourhood's say between two classes that single pixels confuse."""

    edge_vote: float = 0.9
    """The power of a pixel's fit to the looks of each class within `edge_reach`."""
    edge_reach: float = 12.0
    edge_floor: float = 0.05
    """Added to the variance of those looks."""
    window: int = 768
    """The windows' side, without margins. A multiple of `region_size` and of the filters' stride."""
