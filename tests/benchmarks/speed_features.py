"""Every feature through the command, Python and the page, on generated input of one size and of ten times it.

Each feature writes its input into the current folder, and says how each interface does the work.
"""

import tempfile
import time
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import data

import regionmetric as rm
from regionmetric.files.marks.masks import mask_png
from regionmetric.models.segment.objects import training
from regionmetric.pipeline.diagnose.demo import generate as tissue
from regionmetric.pipeline.segment.demo_micrographs import generate as nuclei
from regionmetric.pipeline.segment.demo_micrographs import strokes_on
from regionmetric.pipeline.tag.demo import write_demo as write_collages
from tests.benchmarks.timing import command_usage, python_usage
from tests.mosaics import write_mosaic
from tests.paint.browser import chromium, click, drag, paint_command, settle

HEADER = "| Feature | Input | Command | Python | Page | Largest process |\n" + "|---" * 6 + "|\n"
IMPORTS = "from pathlib import Path\nimport numpy as np\nfrom PIL import Image\nimport regionmetric as rm\n"
SIDE = 320
LABELS = ["benign", "malignant"]


class Work(NamedTuple):
    size: str
    command: str
    python: str
    page: str = ""
    """The arguments of `regionmetric paint`."""


def pictures(name, count):
    """The files of a generated field of nuclei, and of its ids, repeated `count` times side by side."""
    pixels, ids = field()
    wide = np.hstack([np.where(ids, ids + 1000 * place, 0) for place in range(count)])
    for part, array in (("images", np.tile(pixels[..., 0], count)), ("ids", wide)):
        Path(part).mkdir(exist_ok=True)
        tifffile.imwrite(f"{part}/{name}.tif", array)
    return wide


@cache
def field():
    return nuclei(101, SIDE)


def write_strokes(labels):
    Path("strokes").mkdir()
    Path("strokes/a.png").write_bytes(mask_png(labels))


def cut_out(times):
    size = (round(600 * times**0.5), round(400 * times**0.5))
    Path("images").mkdir()
    Image.fromarray(data.coffee()).resize(size).save("images/a.jpg", quality=92)
    labels = np.zeros((400, 600), np.uint8)
    labels[150:300, 290:296], labels[10:16, 20:580], labels[20:380, 570:576] = 1, 2, 2
    write_strokes(np.asarray(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST)))
    script = "rm.segment(*(np.array(Image.open(path)) for path in ('images/a.jpg', 'strokes/a.png')))"
    arguments = "images --seeds strokes"
    return Work(f"{np.prod(size) / 1e6:.2g} megapixels", f"segment {arguments}", script, arguments)


def pixel_model(times):
    wide = pictures("a", 3 * times)
    write_strokes(np.pad(strokes_on(field()[1]), ((0, 0), (0, wide.shape[1] - SIDE))))
    arguments = "images --seeds strokes --set segment.model=true --set segment.split=true"
    script = (
        "rm.PixelModel(split=True).fit(['images/a.tif'], ['strokes/a.png']).predict('images/a.tif').objects"
    )
    return Work(f"{wide.size / 1e6:.2g} megapixels", f"segment {arguments}", script, arguments)


def predicting(size, model, source):
    model.save("model.h5")
    script = (
        f"model = rm.load('model.h5')\nfor path in sorted(Path('{source}').iterdir()): model.predict(path)"
    )
    return Work(size, f"predict model.h5 {source}", script)


def planes(axis, times):
    pixels, ids = field()
    Path("images").mkdir()
    stack = np.array([np.roll(pixels[..., 0], plane, axis=0) for plane in range(6 * times)])
    tifffile.imwrite("images/a.tif", stack, imagej=True, metadata={"axes": f"{axis}YX"})
    model = rm.PixelModel(split=True).fit([pixels[..., 0]], [strokes_on(ids)])
    return predicting(f"{len(stack)} planes of {SIDE} x {SIDE}", model, "images")


@cache
def object_model():
    """The default network, trained briefly: only its prediction is timed."""
    pixels, ids = field()
    with mock.patch.object(training, "QUICK", training.Recipe(training.QUICK.widths, 300, 4, 2)):
        return rm.ObjectModel().fit([pixels[..., 0]], [ids])


def objects(times):
    return predicting(f"{pictures('a', 3 * times).size / 1e6:.2g} megapixels", object_model(), "images")


def measure(times):
    wide = pictures("a", 6 * times)
    Path("clicks").mkdir()
    centres = ndimage.center_of_mass(wide > 0, wide, range(1, 11))
    rows = [f"{x:.0f},{y:.0f},{'ab'[place % 2]}\n" for place, (y, x) in enumerate(centres)]
    Path("clicks/a.csv").write_text("x,y,label\n" + "".join(rows))
    arguments = "images --clicks clicks --objects ids"
    script = "model = rm.Measurer().fit(['images/a.tif'], ['clicks/a.csv'], objects=['ids/a.tif'])\n"
    script += "model.predict('images/a.tif', 'ids/a.tif')"
    return Work(f"{len(np.unique(wide)) - 1:,} objects", f"measure {arguments}", script, arguments)


@cache
def tile(number):
    return tissue(number % 2, 1000 + number)[0]


@cache
def diagnoser():
    return rm.Diagnoser(settings={"cells.pixel_size": 0.5}).fit(
        [tile(-n) for n in range(1, 13)], LABELS[::-1] * 6
    )


def tiles(count):
    """Returns a script that has their paths and labels."""
    Path("images").mkdir()
    for number in range(count):
        Image.fromarray(tile(number)).save(f"images/{number:03}.png")
    rows = [f"images/{number:03}.png,{LABELS[number % 2]}\n" for number in range(count)]
    Path("sheet.csv").write_text("image,label\n" + "".join(rows))
    return f"images, labels = sorted(Path('images').iterdir()), {LABELS} * {count // 2}\n"


def diagnose(times):
    script = tiles(10 * times) + "rm.Diagnoser().fit(images, labels)"
    return Work(f"{10 * times} tiles", "diagnose sheet.csv --set folds=2", script)


def adapt(times):
    diagnoser().save("model.h5")
    script = tiles(4 * times) + "rm.load('model.h5').adapt(images, labels)"
    return Work(f"{4 * times} tiles", "adapt model.h5 sheet.csv", script)


def diagnose_predict(times):
    tiles(10 * times)
    return predicting(f"{10 * times} tiles", diagnoser(), "images")


def diagnose_slide(times):
    Path("slides").mkdir()
    pieces = [np.tile(tile(number), (3, 3, 1)) for number in range(2)]
    write_mosaic("slides/a.svs", pieces, np.tile([[0, -1], [-1, 1]], (1, times)), pixel_size=0.5)
    return predicting(f"{2 * times * 768**2 * 0.5**2 / 1e6:.2g} mm²", diagnoser(), "slides")


def tag(times):
    write_collages(Path())
    lines = Path("sheet.csv").read_text().splitlines()[1:]
    Path("images").mkdir()
    rows = []
    for number in range(20 * times):
        name, tags = lines[number % 70].split(",")
        Image.open(name).rotate(90 * (number // 70), expand=True).save(f"images/{number:03}.png")
        rows.append(f"images/{number:03}.png,{tags}\n")
    Path("sheet.csv").write_text("image,labels\n" + "".join(rows))
    script = "rows = [line.split(',') for line in Path('sheet.csv').read_text().splitlines()[1:]]\n"
    script += "rm.Tagger().fit([row[0] for row in rows], [row[1].split('|') for row in rows])"
    return Work(f"{len(rows)} small photos", "tag sheet.csv --set folds=2", script)


FEATURES = {
    "cut-out": cut_out,
    "pixel-model": pixel_model,
    "z-stack": lambda times: planes("Z", times),
    "time-series": lambda times: planes("T", times),
    "objects": objects,
    "measure": measure,
    "diagnose": diagnose,
    "adapt": adapt,
    "diagnose-predict": diagnose_predict,
    "diagnose-slide": diagnose_slide,
    "tag": tag,
}


def page_seconds(arguments):
    """The median wall time from a stroke, or from a click on an object, until the page shows its result."""
    images, marks, folder, *options = arguments.split()
    with paint_command(images, folder, *options, marks=marks) as (address, _), chromium() as browser:
        page = browser.new_page()
        page.goto(address)
        settle(page)
        page.keyboard.press("2")
        seconds = []
        for turn in range(5):
            if marks == "--clicks":
                ids = tifffile.imread("ids/a.tif")
                y, x = np.divide(ndimage.center_of_mass(ids == 11 + turn), ids.shape)
                click(page, (x, y))
            else:
                drag(page, (0.02, 0.4 + turn / 50), (0.03, 0.4 + turn / 50))
            start = time.perf_counter()
            settle(page)
            seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def line(name):
    """The feature's row of the table. Each cell has the small input's figure, then the large one's."""
    cells = []
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            work = FEATURES[name](times)
            python = python_usage("-c", IMPORTS + work.python)
            command = command_usage(*work.command.split(), "-o", "out")
            page = f"{page_seconds(work.page):.2f} s" if work.page else ""
        peak = f"{max(command.peak_mb, python.peak_mb):.0f} MB"
        cells.append([work.size, f"{command.cpu:.1f} s", f"{python.cpu:.1f} s", page, peak])
    pairs = ["; ".join(filter(None, pair)) for pair in zip(*cells, strict=True)]
    return f"| `{name}` | {' | '.join(pairs)} |\n"
