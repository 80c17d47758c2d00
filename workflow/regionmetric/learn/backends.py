"""Where a network's arithmetic is done: by numba on the CPU, or by torch on a GPU.

A network uses these operations, and otherwise only the operators that numpy's and torch's arrays share.
Images are (n, h, w, c), and kernels (size, size, inputs, outputs).
"""

from typing import Any

import numpy as np

from regionmetric.learn import convolution


class Backend:
    """The CPU. Each thread takes a small part of a batch, which then stays in its cache."""

    takes_batches = False

    def array(self, values: np.ndarray) -> Any:
        return np.ascontiguousarray(values, np.float32)

    def numpy(self, values: Any) -> np.ndarray:
        return np.array(values)

    def sigmoid(self, values: Any) -> Any:
        """It may overwrite the `values`."""
        values *= 0.5
        np.tanh(values, out=values)
        values += 1
        values *= 0.5
        return values

    def convolve(self, images: Any, kernel: Any, bias: Any, stride: int, rectify: bool) -> Any:
        return convolution.convolve(images, kernel, bias, stride, rectify)

    def kernel_gradient(self, images: Any, kernel: Any, stride: int, gradient: Any) -> Any:
        return convolution.kernel_gradient(images, len(kernel), stride, gradient)

    def image_gradient(self, images: Any, kernel: Any, stride: int, gradient: Any) -> Any:
        return convolution.image_gradient(kernel, stride, gradient)


class TorchBackend(Backend):
    """A device of torch, which takes a whole batch at once."""

    takes_batches = True

    def __init__(self, device: str) -> None:
        import torch

        self.torch = torch
        self.device = device

    def array(self, values: np.ndarray) -> Any:
        return self.torch.tensor(super().array(values), device=self.device)

    def numpy(self, values: Any) -> np.ndarray:
        return np.array(values.cpu().numpy())

    def sigmoid(self, values: Any) -> Any:
        return values.sigmoid()

    def convolve(self, images: Any, kernel: Any, bias: Any, stride: int, rectify: bool) -> Any:
        edge = (len(kernel) - 1) // 2
        responses = self.torch.conv2d(_planes(images), kernel.permute(3, 2, 0, 1), bias, stride, edge)
        return (responses.relu_() if rectify else responses).permute(0, 2, 3, 1)

    def kernel_gradient(self, images: Any, kernel: Any, stride: int, gradient: Any) -> Any:
        shape, edge = kernel.permute(3, 2, 0, 1).shape, (len(kernel) - 1) // 2
        change = self.torch.nn.grad.conv2d_weight(_planes(images), shape, _planes(gradient), stride, edge)
        return change.permute(2, 3, 1, 0)

    def image_gradient(self, images: Any, kernel: Any, stride: int, gradient: Any) -> Any:
        shape, edge = _planes(images).shape, (len(kernel) - 1) // 2
        weights = kernel.permute(3, 2, 0, 1)
        change = self.torch.nn.grad.conv2d_input(shape, weights, _planes(gradient), stride, edge)
        return change.permute(0, 2, 3, 1)


CPU = Backend()


def _planes(images: Any) -> Any:
    return images.permute(0, 3, 1, 2)
