"""Training a U-Net from random crops.

Kernels follow Muon (Jordan et al. 2024); the biases and the last layer follow Adam. Each step has its own
seeds, and the threads' gradients are summed in order, so the result does not depend on the number of threads,
nor on whether the training was interrupted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regionmetric.learn.backends import CPU, Backend
from regionmetric.learn.progress import Progress
from regionmetric.learn.threads import workers
from regionmetric.learn.unet import UNet, folded

_CROPS_A_THREAD = 2
_MUON_RATE = 0.02
_ADAM_RATE = 0.01
_DECAY = 0.1
_WARM_STEPS = 20
_COOLING_SHARE = 0.7


@dataclass(frozen=True)
class Crop:
    """One example. Its sides are multiples of 2 to the power of the network's levels."""

    image: np.ndarray
    """(h, w, inputs), from about 0 to 1."""
    targets: np.ndarray
    """(h, w, maps), from 0 to 1."""
    weights: np.ndarray
    """(h, w, maps): 0 where the target is not known."""


DrawCrop = Callable[[np.random.Generator], Crop]


def fit_unet(
    network: UNet,
    crops: Callable[[UNet | None], DrawCrop],
    steps: int,
    batch: int,
    seed: int,
    *,
    reviews: Sequence[int] = (),
    backend: Backend = CPU,
    progress: Progress | None = None,
) -> UNet:
    """`network` after so many steps of `batch` crops.

    `crops(None)` gives the function that draws them. At each of the steps in `reviews`, `crops` is asked
    again with the network as it is then, and may change what is taught.
    """
    progress = progress or Progress()
    training = _Training(network, backend)
    if (kept := progress.resume()) is not None:
        training.restore(kept)
    draw = crops(training.reviewed)
    with workers() as run:
        while training.done < steps:
            if training.done in reviews:
                training.reviewed = training.network.converted(backend.numpy)
                draw = crops(training.reviewed)
            gradients = _gradients(training.network, draw, batch, (seed, training.done), backend, run)
            cooling = (1 - training.done / steps) / _COOLING_SHARE
            training.step(gradients, min((training.done + 1) / _WARM_STEPS, 1, cooling), run)
            progress.advance(training.done, steps, training.state)
    return training.network.converted(backend.numpy)


def _gradients(
    network: UNet,
    draw: DrawCrop,
    batch: int,
    seed: tuple[int, int],
    backend: Backend,
    run: Callable[..., Any],
) -> list[UNet]:
    """The parts whose sum is the gradient of one batch."""

    def gradient(crops: list[Crop]) -> UNet:
        images = np.stack([crop.image for crop in crops])
        targets, weights = np.zeros((2, *images.shape[:3], network.maps), np.float32)
        for number, crop in enumerate(crops):
            targets[number, ..., : crop.targets.shape[2]] = crop.targets
            weights[number, ..., : crop.targets.shape[2]] = crop.weights
        targets, weights = backend.array(folded(targets)), backend.array(folded(weights))
        return network.gradients(backend.array(images), targets, weights, backend)

    parts: list[Any] = [None] * (batch // _CROPS_A_THREAD)

    def work(number: int) -> None:
        random = np.random.default_rng([*seed, number])
        crops = [draw(random) for _ in range(_CROPS_A_THREAD)]
        parts[number] = crops if backend.takes_batches else gradient(crops)

    run(work, range(len(parts)))
    if backend.takes_batches:
        return [gradient([crop for crops in parts for crop in crops])]
    return parts


class _Training:
    """The weights, and all else that the next step depends on."""

    def __init__(self, network: UNet, backend: Backend) -> None:
        self.backend = backend
        self.network = network.converted(lambda values: backend.array(values.copy()))
        self.momenta = [values * 0 for values in _arrays(self.network)]
        self.squares = {
            number: self.momenta[number] * 0 for number in range(len(network.kernels) - 1, len(self.momenta))
        }
        self.identity = backend.array(np.eye(max(map(len, network.biases))))
        self.reviewed: UNet | None = None
        self.done = 0

    def step(self, gradients: list[UNet], pace: float, run: Callable[..., Any]) -> None:
        self.done += 1
        weights, parts = _arrays(self.network), [_arrays(gradient) for gradient in gradients]

        def update(number: int) -> None:
            values, momentum, gradient = weights[number], self.momenta[number], parts[0][number]
            for part in parts[1:]:
                gradient += part[number]
            momentum += 0.1 * (gradient - momentum)
            if number in self.squares:
                square = self.squares[number]
                square += 0.02 * (gradient * gradient - square)
                deviation = (square / (1 - 0.98**self.done)) ** 0.5 + 1e-8
                values -= pace * _ADAM_RATE / (1 - 0.9**self.done) * momentum / deviation
            else:
                values *= 1 - pace * _MUON_RATE * _DECAY
                values -= pace * _MUON_RATE * orthogonal(0.1 * gradient + 0.9 * momentum, self.identity)

        if self.backend.takes_batches:
            for number in range(len(weights)):
                update(number)
        else:
            run(update, range(len(weights)))

    def state(self) -> dict[str, np.ndarray]:
        state = {name: self.backend.numpy(values) for name, values in self._named().items()}
        if self.reviewed:
            state |= {f"reviewed.{number}": values for number, values in enumerate(_arrays(self.reviewed))}
        return state | {"done": np.array(self.done)}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, values in self._named().items():
            values[...] = self.backend.array(state[name])
        if "reviewed.0" in state:
            layers = len(self.network.kernels)
            arrays = tuple(state[f"reviewed.{number}"] for number in range(2 * layers))
            self.reviewed = UNet(arrays[:layers], arrays[layers:])
        self.done = int(state["done"])

    def _named(self) -> dict[str, Any]:
        named = {f"weights.{number}": values for number, values in enumerate(_arrays(self.network))}
        named |= {f"momenta.{number}": values for number, values in enumerate(self.momenta)}
        return named | {f"squares.{number}": values for number, values in self.squares.items()}


def _arrays(network: UNet) -> list[Any]:
    return [*network.kernels, *network.biases]


def orthogonal(kernel: Any, identity: Any) -> Any:
    """`kernel` with its singular values moved towards 1 by four Newton-Schulz steps.

    Each is X <- X (3.4445 - 4.775 G + 2.0315 G G) with G = X'X. They are taken on the small G alone.
    `identity` is an identity matrix on the kernel's backend, at least as large as G.
    """
    matrix = kernel.reshape(-1, kernel.shape[3])
    gram = matrix.T @ matrix
    square = gram.trace() + 1e-20
    gram = gram / square
    product = identity = identity[: len(gram), : len(gram)]
    for _ in range(4):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        product = product @ factor
        gram = factor @ gram @ factor
    return (matrix @ (product / square**0.5)).reshape(kernel.shape)
