"""A small U-Net from images to maps in 0..1, sized to be trained from nothing in minutes on a CPU.

It runs on one thread, because torch's rounding depends on the number of threads.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice, pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

WIDTHS = (32, 48, 80, 112)
BATCH = 8
_MUON_RATE, _ADAM_RATE, _DECAY = 0.02, 0.005, 0.02
# The last steps run on fixed batch statistics, as predictions do: those of such small batches are noisy.
_FROZEN_SHARE = 0.5


def fit_unet(crops: Iterator[tuple[np.ndarray, np.ndarray]], steps: int, seed: int) -> dict[str, np.ndarray]:
    """Weights from `steps * BATCH` float32 pairs of an (s, s, c) image and its (s, s, k) maps; 16 divides s.

    The loss is the cross-entropy of each map. Inner kernels follow Muon (Jordan et al. 2024), the rest AdamW.
    """
    first = next(crops)
    crops = chain([first], crops)
    with _alone():
        torch.manual_seed(seed)
        network = _Network(first[0].shape[2], first[1].shape[2], WIDTHS)
        kernels = [p for name, p in network.named_parameters() if p.ndim == 4 and "head" not in name]
        others = [p for name, p in network.named_parameters() if p.ndim != 4 or "head" in name]
        adam = torch.optim.AdamW(others, betas=(0.9, 0.98))
        momenta = [torch.zeros_like(kernel) for kernel in kernels]
        for step in range(steps):
            if step == int((1 - _FROZEN_SHARE) * steps):
                network.eval()
            images, maps = (_tensor(np.stack(part)) for part in zip(*islice(crops, BATCH), strict=True))
            network.zero_grad()
            functional.binary_cross_entropy_with_logits(network(images), maps).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            pace = min((step + 1) / 20, 1, (1 - step / steps) / 0.7)
            adam.param_groups[0]["lr"] = _ADAM_RATE * pace
            adam.step()
            with torch.no_grad():
                for kernel, momentum in zip(kernels, momenta, strict=True):
                    change = _orthogonal(kernel.grad.lerp(momentum.lerp_(kernel.grad, 0.1), 0.9))
                    kernel.sub_(change.add_(kernel, alpha=_DECAY), alpha=_MUON_RATE * pace)
    return {name: values.contiguous().numpy() for name, values in network.state_dict().items() if values.ndim}


def load_unet(weights: Mapping[str, np.ndarray], channels: int) -> "_Network":
    """The network with these weights, ready to predict. Weights that do not fit raise a RuntimeError."""
    widths = [len(weights[name]) for level in range(16) if (name := f"down.{level}.0.0.weight") in weights]
    network = _Network(channels, len(weights["head.bias"]) // 4, widths).eval()
    network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    return network


def apply_unet(weights: Mapping[str, np.ndarray], image: np.ndarray, views: int) -> np.ndarray:
    """The (h, w, k) maps of an (h, w, c) float32 image: the mean over 1 to 8 turned and mirrored `views`."""
    height, width, channels = image.shape
    with _alone(), torch.no_grad():
        network = load_unet(weights, channels)
        step = 2 ** len(network.down)
        padding = (step, step + -height % step), (step, step + -width % step), (0, 0)
        padded = np.pad(image, padding, "reflect")
        total = 0
        for view in range(views):
            seen = np.rot90(padded[::-1] if view > 3 else padded, view)
            maps = np.rot90(network(_tensor(seen[None].copy())).sigmoid()[0].permute(1, 2, 0).numpy(), -view)
            total += maps[::-1] if view > 3 else maps
    return np.asarray(total)[step : step + height, step : step + width] / views


class _Network(nn.Module):
    """Its finest level is at half the image's size; the head gives four pixels for each of those."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(above, width, 3 if level else 4, 2), _convolution(width, width))
            for level, (above, width) in enumerate(pairwise((inputs, *widths)))
        )
        self.narrow = nn.ModuleList(_convolution(below, width, 1) for width, below in pairwise(widths))
        self.up = nn.ModuleList(_convolution(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 4 * outputs, 3, padding=1)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        values, levels = images - 0.5, []
        for down in self.down:
            values = down(values)
            levels.append(values)
        for level in reversed(range(len(self.up))):
            below = functional.interpolate(self.narrow[level](values), scale_factor=2)
            values = self.up[level](levels[level] + below)
        return functional.pixel_shuffle(self.head(values), 2)


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _tensor(images: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(images).permute(0, 3, 1, 2)


def _orthogonal(change: torch.Tensor) -> torch.Tensor:
    """`change` with its singular values moved towards 1 by four Newton-Schulz steps."""
    matrix = change.reshape(len(change), -1)
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix.reshape(change.shape)


@contextmanager
def _alone() -> Iterator[None]:
    """One thread, and the caller's random state left as it was."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)
