"""Large planes, long parts and many channels: `python -m tests.benchmarks.planes STUDY`.

vessels   `split` on one network of vessels in 4,000 x 4,000 pixels
fibres    `split` on diagonal fibres, and on ten times the pixels
volume    `split` on balls in 64 x 512 x 512 voxels, with their glow
stack     a pixel model on six planes of 2,048 x 2,048
channels  a pixel model that learns from 256 x 256 pixels of 300 channels
frames    the command with `segment.split` on 160 frames of 1,024 x 1,024, one of them painted
"""

import resource
import sys
import tempfile
import time
import zlib

import numpy as np
import tifffile

import regionmetric as rm
from regionmetric.pipeline.segment.demo_micrographs import generate, strokes_on
from regionmetric.regions.objects.split import split_objects
from tests.benchmarks.timing import command_usage


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{seconds:.1f} CPU s, {peak:.2f} GB at most so far, checksum {zlib.crc32(result):08x}")
    return result


def stripes(side, period, width):
    """Diagonal ones."""
    line = (np.arange(2 * side) % period < width).astype(np.uint8)
    return np.lib.stride_tricks.sliding_window_view(line, side)[:side].copy()


def spots(side):
    wave = np.sin(np.arange(side, dtype=np.float32) / 6)
    return np.outer(wave, wave) > 0.4


def vessels():
    timed(split_objects, stripes(4000, 150, 14) | stripes(4000, 190, 18)[::-1])


def fibres():
    split_objects(stripes(64, 40, 8))
    for side in (500, 1581):
        timed(split_objects, stripes(side, 40, 8))


def volume():
    z, y, x = np.ogrid[:64, :512, :512]
    mask = np.array([(plane % 16 - 8) ** 2 + (y[0] % 17 - 8) ** 2 + (x[0] % 15 - 7) ** 2 < 55 for plane in z])
    mask = mask.view(np.uint8)
    pixels = 100 * mask[..., None]
    timed(split_objects, mask[:16, :32, :32], (1, 1, 1), pixels[:16, :32, :32])
    timed(split_objects, mask, (1, 1, 1), pixels)


def strokes_of(truth):
    strokes = np.where(truth, 1, 2).astype(np.uint8)
    strokes[np.arange(len(truth)) % 8 > 0] = 0
    return strokes


def stack():
    truth = spots(2048)
    planes = (
        np.random.default_rng(0).integers(60, size=(6, *truth.shape), dtype=np.uint8) + np.uint8(80) * truth
    )
    model = rm.PixelModel().fit(planes[0, :256, :256], strokes_of(truth[:256, :256]))
    timed(lambda: model.predict(rm.Picture.from_array(planes, axes="ZYX")).mask)


def channels():
    truth = spots(256)
    pixels = np.random.default_rng(0).integers(200, size=(*truth.shape, 300), dtype=np.uint8)
    pixels[truth, ::10] += 40
    picture = rm.Picture.from_array(pixels, axes="YXC")
    mask = timed(lambda: rm.PixelModel().fit(picture, strokes_of(truth)).predict(picture).mask)
    print(f"{((mask == 1) == truth).mean():.1%} of the pixels are right")


def frames():
    pixels, ids = (np.tile(array, (4, 4, *[1] * (array.ndim - 2))) for array in generate(0, 256))
    shape = (160, *ids.shape)
    with tempfile.TemporaryDirectory() as folder:
        rolled = (np.roll(pixels[..., 0], frame, axis=1) for frame in range(shape[0]))
        metadata = {"axes": "TYX"}
        tifffile.imwrite(f"{folder}/a.tif", rolled, shape=shape, dtype="u2", imagej=True, metadata=metadata)
        strokes = np.zeros(shape, np.uint8)
        strokes[0, :256, :256] = strokes_on(ids[:256, :256])
        tifffile.imwrite(f"{folder}/strokes.tif", strokes, compression="zlib")
        words = ["segment", "a.tif", "--seeds", "strokes.tif", "--set", "segment.split=true", "-o", "out"]
        usage = command_usage(*words, folder=folder)
    print(f"{usage.cpu:.0f} CPU s; the largest process has {usage.peak_mb:.0f} MB")


if __name__ == "__main__":
    {study.__name__: study for study in (vessels, fibres, volume, stack, channels, frames)}[sys.argv[1]]()
