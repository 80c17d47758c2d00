from dataclasses import replace

import numba
import numpy as np
import pytest

from regionmetric.learn import convolution
from regionmetric.learn.backends import CPU, TorchBackend
from regionmetric.learn.progress import Progress
from regionmetric.learn.unet import UNet, folded, unfolded
from regionmetric.learn.unet_training import Crop, fit_unet, orthogonal


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def literal(images, kernel, stride):
    edge = (len(kernel) - 1) // 2
    padded = np.pad(images.astype(float), [(0, 0), (edge, edge), (edge, edge), (0, 0)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[:2], (1, 2))
    return np.einsum("nhwcyx,yxco->nhwo", patches[:, ::stride, ::stride], kernel, optimize=True)


def network(inputs=2):
    start = UNet.random(inputs, 4, (16, 32, 16), seed=0)
    return replace(start, kernels=(*start.kernels[:-1], normal(1, *start.kernels[-1].shape) / 20))


@pytest.mark.parametrize(
    ("shape", "size", "stride", "outputs"),
    [
        ((2, 6, 10, 3), 4, 2, 16),
        ((1, 22, 700, 16), 3, 2, 12),
        ((1, 5, 7, 80), 3, 1, 32),
        ((3, 1, 1, 5), 1, 1, 3),
    ],
)
def test_a_convolution_is_the_sum_over_each_patch(shape, size, stride, outputs):
    images, kernel, bias = normal(0, *shape), normal(1, size, size, shape[3], outputs), normal(2, outputs)
    expected = literal(images, kernel, stride) + bias
    for rectify, least in ((False, None), (True, 0)):
        responses = convolution.convolve(images, kernel, bias, stride, rectify)
        np.testing.assert_allclose(responses, expected.clip(least), atol=1e-3)


@pytest.mark.parametrize(("size", "stride"), [(1, 1), (3, 1), (3, 2), (4, 2)])
def test_its_gradients_are_its_adjoints(size, stride):
    images, kernel = normal(0, 2, 22, 14, 16), normal(1, size, size, 16, 32)
    gradient = normal(2, 2, 22 // stride, 14 // stride, 32)
    expected = pytest.approx((literal(images, kernel, stride) * gradient).sum(), rel=1e-3)
    assert (convolution.kernel_gradient(images, size, stride, gradient) * kernel).sum() == expected
    assert (convolution.image_gradient(kernel, stride, gradient) * images).sum() == expected


class Exact(type(CPU)):
    def convolve(self, images, kernel, bias, stride, rectify):
        return (literal(images, kernel, stride) + bias).clip(0 if rectify else None)


def test_the_networks_gradients_match_finite_differences():
    start, images = network(), normal(2, 2, 16, 8, 2)
    targets, weights = np.random.default_rng(3).random((2, 2, 8, 4, 16), np.float32)
    gradients = start.gradients(images, targets, weights, CPU)

    def loss(part, layer, change):
        arrays = list(getattr(start, part))
        arrays[layer] = arrays[layer] + change
        logits = replace(start, **{part: arrays}).logits(images, Exact())
        return (weights * (np.logaddexp(0, logits) - targets * logits)).sum()

    for part in ("kernels", "biases"):
        for layer, gradient in enumerate(getattr(gradients, part)):
            change = 1e-7 * np.sign(gradient, dtype=float) * np.abs(normal(layer, *gradient.shape))
            difference = (loss(part, layer, change) - loss(part, layer, -change)) / 2
            assert (gradient * change).sum() == pytest.approx(difference, rel=1e-3)


def test_with_all_views_a_direction_turns_with_the_image():
    image = normal(0, 16, 24, 2)
    maps = network().apply(image, 8, direction=1) - 0.5
    turned = network().apply(np.rot90(image), 8, direction=1) - 0.5
    np.testing.assert_allclose(turned, np.rot90(maps)[..., [0, 2, 1, 3]] * [1, -1, 1, 1], atol=1e-5)


def test_folding_keeps_the_maps_of_a_pixel_together():
    maps = np.arange(32).reshape(1, 4, 4, 2)
    assert folded(maps)[0, 0, 1].tolist() == [4, 5, 6, 7, 12, 13, 14, 15]
    assert np.array_equal(unfolded(folded(maps)), maps)


def test_layers_that_do_not_fit_are_refused():
    whole = network()
    whole.validate()
    for kernels in (
        whole.kernels[:-1],
        whole.kernels[::-1],
        tuple(k.astype(float) for k in whole.kernels),
        (),
    ):
        with pytest.raises(ValueError, match="its network"):
            replace(whole, kernels=kernels).validate()


def test_newton_schulz_steps_on_the_gram_matrix_are_the_published_ones():
    kernel = normal(0, 3, 3, 4, 16)
    matrix = kernel.reshape(36, 16).T / np.linalg.norm(kernel)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (-4.775 * gram + 2.0315 * gram @ gram) @ matrix
    np.testing.assert_allclose(orthogonal(kernel, np.eye(20)).reshape(36, 16), matrix.T, atol=1e-3)


def train(steps=8, **options):
    def crops(reviewed):
        level = 0.5 if reviewed is None else float(reviewed.biases[-1][0]) + 0.3

        def draw(random):
            image = random.random((16, 16, 1), np.float32)
            return Crop(image, image > level, np.ones_like(image))

        return draw

    fitted = fit_unet(UNet.random(1, 1, (16, 16), 0), crops, steps, 6, seed=0, reviews=[3], **options)
    return np.concatenate([values.ravel() for values in (*fitted.kernels, *fitted.biases)])


def test_the_number_of_threads_changes_nothing(monkeypatch):
    monkeypatch.setattr(numba, "get_num_threads", lambda: 1)
    alone = train()
    monkeypatch.setattr(numba, "get_num_threads", lambda: 3)
    assert np.array_equal(train(), alone)


@pytest.mark.parametrize("stop", [2, 3, 5])
def test_a_training_carries_on_to_the_same_weights(stop):
    class Killed(Progress):
        kept, steps = None, 0

        def resume(self):
            return self.kept

        def advance(self, done, total, state):
            self.steps += 1
            if done == stop:
                self.kept = state()
                raise KeyboardInterrupt

    progress = Killed()
    with pytest.raises(KeyboardInterrupt):
        train(progress=progress)
    assert np.array_equal(train(progress=progress), train()) and progress.steps == 8


def test_torch_trains_the_same_network():
    pytest.importorskip("torch")
    change = train(5) - train(0)
    assert np.abs(train(5, backend=TorchBackend("cpu")) - train(5)).max() < 0.02 * np.abs(change).max()
