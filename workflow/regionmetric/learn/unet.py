"""A small U-Net (Ronneberger et al. 2015) from images to maps in 0..1, with its gradients.

Its finest level is at half the image's size, and its last layer gives four pixels for each of those. That
makes it cheap enough to be trained from nothing in minutes on a CPU; see `unet_training`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from regionmetric.learn.backends import CPU, Backend
from regionmetric.learn.convolution import LANES

# The steps along the rows and the columns, and whether those are swapped. The first four are rotations.
_VIEWS = [(1, 1, 0), (-1, -1, 0), (1, -1, 1), (-1, 1, 1), (1, -1, 0), (-1, 1, 0), (1, 1, 1), (-1, -1, 1)]


@dataclass(frozen=True)
class UNet:
    """The layers are in the order in which they run.

    Each level has one that halves the size and one that keeps it. On the way back up, each has one that
    narrows the level below and one that follows the sum of both. The last layer gives the maps.
    """

    kernels: tuple[np.ndarray, ...]
    """(size, size, inputs, outputs) float32."""
    biases: tuple[np.ndarray, ...]

    @classmethod
    def random(cls, inputs: int, maps: int, widths: Sequence[int], seed: int) -> Self:
        """He's initialisation. The last layer starts at zero, and has spare maps up to a multiple of four."""
        random = np.random.default_rng(seed)
        shapes = _shapes(inputs, widths, -(-4 * maps // LANES) * LANES)
        kernels = [random.normal(0, np.sqrt(2 / np.prod(shape[:3])), shape) for shape in shapes[:-1]]
        kernels.append(np.zeros(shapes[-1]))
        biases = (np.zeros(shape[3], np.float32) for shape in shapes)
        return cls(tuple(kernel.astype(np.float32) for kernel in kernels), tuple(biases))

    @property
    def levels(self) -> int:
        return (len(self.kernels) + 1) // 4

    @property
    def inputs(self) -> int:
        return self.kernels[0].shape[2]

    @property
    def maps(self) -> int:
        return len(self.biases[-1]) // 4

    def validate(self) -> None:
        """Compiled code would read beyond a layer that does not fit the others."""
        layers = (*self.kernels, *self.biases)
        if not self.levels or any(getattr(layer, "dtype", None) != np.float32 for layer in layers):
            raise ValueError("its network has no layers of numbers")
        if self.kernels[0].ndim != 4 or any(bias.ndim != 1 for bias in self.biases):
            raise ValueError("its network's layers do not fit each other")
        widths = [len(bias) for bias in self.biases[: 2 * self.levels : 2]]
        shapes = _shapes(self.inputs, widths, 4 * self.maps)
        if [layer.shape for layer in layers] != shapes + [shape[3:] for shape in shapes]:
            raise ValueError("its network's layers do not fit each other")

    def converted(self, convert: Callable[[Any], Any]) -> Self:
        """With its arrays brought to a backend, or back."""
        return type(self)(tuple(map(convert, self.kernels)), tuple(map(convert, self.biases)))

    def apply(self, image: np.ndarray, views: int = 1, direction: int | None = None) -> np.ndarray:
        """The (h, w, maps) of an (h, w, inputs) image: the mean over 1 to 8 turned and mirrored `views`.

        The map `direction` and the next are the y and x of a vector around 0.5, which turns with the image.
        """
        height, width = image.shape[:2]
        step = 2**self.levels
        padding = (step, step + -height % step), (step, step + -width % step), (0, 0)
        padded = np.pad(image, padding, "reflect")
        total = np.zeros((*padded.shape[:2], self.maps), np.float32)
        for down, across, is_transposed in _VIEWS[:views]:
            seen = padded[::down, ::across]
            seen = seen.swapaxes(0, 1) if is_transposed else seen
            maps = unfolded(CPU.sigmoid(self.logits(CPU.array(seen[None]), CPU)))[0]
            maps = (maps.swapaxes(0, 1) if is_transposed else maps)[::down, ::across]
            if direction is not None:
                y, x = maps[..., direction] - 0.5, maps[..., direction + 1] - 0.5
                maps[..., direction] = 0.5 + down * (x if is_transposed else y)
                maps[..., direction + 1] = 0.5 + across * (y if is_transposed else x)
            total += maps
        return total[step : step + height, step : step + width] / min(views, len(_VIEWS))

    def logits(self, images: Any, backend: Backend, inputs: list[Any] | None = None) -> Any:
        """The `folded` log odds. 2 ** `levels` divides the images' sides. `inputs` collects each layer's."""
        layers = iter(zip(self.kernels, self.biases, strict=True))

        def next_layer(values: Any, stride: int = 1, rectify: bool = True) -> Any:
            if inputs is not None:
                inputs.append(values)
            return backend.convolve(values, *next(layers), stride, rectify)

        values = images - 0.5
        skips = []
        for _ in range(self.levels):
            values = next_layer(next_layer(values, 2))
            skips.append(values)
        skips.pop()
        while skips:
            below = next_layer(values)
            if inputs is not None:
                inputs.append(below)
            values = next_layer(_enlarged_sum(skips.pop(), below))
        return next_layer(values, rectify=False)

    def gradients(self, images: Any, targets: Any, weights: Any, backend: Backend) -> Self:
        """Those of the cross-entropy with the `folded` targets, summed with their `weights`."""
        inputs: list[Any] = []
        gradient = (backend.sigmoid(self.logits(images, backend, inputs)) - targets) * weights
        kernels: list[Any] = []
        biases: list[Any] = []

        def previous_layer(gradient: Any, stride: int = 1) -> tuple[Any, Any]:
            """The layer's input, and the gradient with respect to that."""
            values, kernel = inputs.pop(), self.kernels[-1 - len(kernels)]
            kernels.append(backend.kernel_gradient(values, kernel, stride, gradient))
            biases.append(gradient.sum(1).sum((0, 1)))
            return values, backend.image_gradient(values, kernel, stride, gradient) if inputs else None

        values, gradient = previous_layer(gradient)
        skips = []
        for _ in range(self.levels - 1):
            _, gradient = previous_layer(gradient * (values > 0))
            skips.append(gradient)
            values, gradient = previous_layer(_pooled(gradient) * (inputs.pop() > 0))
        for _ in range(self.levels):
            values, gradient = previous_layer(gradient * (values > 0))
            values, gradient = previous_layer(gradient * (values > 0), 2)
            if skips:
                gradient += skips.pop()
        return type(self)(tuple(kernels[::-1]), tuple(biases[::-1]))


def folded(maps: np.ndarray) -> np.ndarray:
    """(n, h, w, k) as (n, h / 2, w / 2, 4 k), in the order of row, column and map."""
    count, height, width, _ = maps.shape
    blocks = maps.reshape(count, height // 2, 2, width // 2, -1).swapaxes(2, 3)
    return blocks.reshape(count, height // 2, width // 2, -1)


def unfolded(maps: np.ndarray) -> np.ndarray:
    count, height, width, _ = maps.shape
    blocks = maps.reshape(count, height, width, 2, -1).swapaxes(2, 3)
    return blocks.reshape(count, 2 * height, 2 * width, -1)


def _shapes(inputs: int, widths: Sequence[int], outputs: int) -> list[tuple[int, int, int, int]]:
    shapes = []
    for level, (above, width) in enumerate(pairwise((inputs, *widths))):
        size = 3 if level else 4
        shapes += [(size, size, above, width), (3, 3, width, width)]
    for below, width in pairwise(widths[::-1]):
        shapes += [(1, 1, below, width), (3, 3, width, width)]
    return [*shapes, (3, 3, widths[0], outputs)]


def _enlarged_sum(values: Any, below: Any) -> Any:
    count, height, width, channels = below.shape
    blocks = values.reshape(count, height, 2, width, 2, channels) + below[:, :, None, :, None]
    return blocks.reshape(values.shape)


def _pooled(values: Any) -> Any:
    rows = values[:, ::2] + values[:, 1::2]
    return rows[:, :, ::2] + rows[:, :, 1::2]
