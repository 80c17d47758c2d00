"""Work is not repeated for adjacent planes, and many channels are filtered a few at a time."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from regionmetric.models.segment import network_input
from regionmetric.models.segment.pixels import classifier, model
from regionmetric.models.segment.pixels.examples import collect
from regionmetric.models.segment.pixels.options import PixelOptions
from regionmetric.picture.exposure import Exposure
from regionmetric.picture.picture import Picture
from tests.scenes import draw_scene

PHOTO, STROKES, _ = draw_scene(0)
QUICK = PixelOptions(steps=20)


def fitted(photo):
    return model.PixelWeights.fit([collect(Picture.of(photo), STROKES[None], QUICK)], QUICK)


def counting(picture):
    """The picture, and the list of the planes that are read from it."""
    planes = []

    def reader(plane, *rest):
        planes.append(plane)
        return picture.reader(plane, *rest)

    return replace(picture, reader=reader), planes


def test_each_window_of_a_stack_is_classified_once_unless_memory_is_short(monkeypatch):
    weights = fitted(PHOTO)
    weights = replace(weights, options=replace(QUICK, window=48))
    wide = np.tile(PHOTO[:16], (1, 5, 1))
    stack, reads = counting(Picture.of(np.stack([np.roll(wide, 3 * z, axis=1) for z in range(4)])))
    exposure = Exposure(weights.exposure.black, weights.exposure.span)

    def confidences():
        return [plane.confidence for plane in weights.predict_planes(stack, range(4), None, exposure)]

    once = confidences()
    assert np.bincount(reads).tolist() == [6] * 4
    monkeypatch.setattr(model, "_MOST_KEPT", 0)
    assert np.array_equal(confidences(), once) and len(reads) == 6 * (4 + 10)


def test_a_network_reads_each_plane_of_a_stack_once():
    stack, reads = counting(Picture.of(np.random.default_rng(0).random((5, 8, 8, 1))))
    seen = network_input.NetworkInput(stack, 0, Exposure(np.zeros(1), np.ones(1)), reach=1)
    identity = SimpleNamespace(maps=3, apply=lambda pixels, views, direction: pixels)
    maps = list(seen.maps(identity, range(5), views=1))
    assert reads == list(range(5))
    for z, plane in enumerate(maps):
        assert np.moveaxis(plane, 0, 2) == pytest.approx(255 * seen.read(z), abs=0.51)


def test_channels_in_groups_give_the_logits_of_all_at_once(monkeypatch):
    weights = fitted(PHOTO)
    planes = np.random.default_rng(0).random((3, 70, 40), np.float32)
    at_once = weights.classifier.logits(planes, QUICK.scales, None)
    monkeypatch.setattr(classifier, "GROUP", 2)
    assert weights.classifier.logits(planes, QUICK.scales, None) == pytest.approx(at_once, abs=1e-4)


def test_the_examples_stop_growing_with_the_channels():
    noise = np.random.default_rng(0).random((32, 32, 128), np.float32)
    strokes = np.eye(32, dtype=np.uint8)[None]
    few, many = (collect(Picture.of(noise[..., :count]), strokes, QUICK) for count in (64, 128))
    assert many.pixels.features.nbytes < 1.05 * few.pixels.features.nbytes
