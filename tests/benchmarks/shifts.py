"""A GlaS model on unseen patients as other labs would scan them: `python -m tests.benchmarks.shifts`.

The 24 images are spread evenly over those of six patients. The last row is photos that show no tissue.
"""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from regionmetric.files.tables.sheets import read_sheet
from regionmetric.models.diagnose.describe import describe
from regionmetric.models.diagnose.diagnosis import as_text
from regionmetric.models.diagnose.fitting import Case, fit_weights
from regionmetric.models.diagnose.spec import CellSpec
from regionmetric.settings.run import Settings
from tests.benchmarks.timing import data_folder
from tests.scenes import read_photo

UNSEEN, PIXEL_SIZE, CLASSES = {"1", "4", "5", "6", "11", "13"}, 0.62, ["benign", "malignant"]


def zoomed(factor):
    return lambda image: image.resize([round(side * factor) for side in image.size], Image.Resampling.LANCZOS)


def stained(*powers):
    """Each colour's optical density times its power."""
    return lambda image: Image.fromarray(np.uint8(255 * (np.asarray(image) / 255) ** np.array(powers)))


def compressed(image):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=30)
    return Image.open(buffer)


def marked(image):
    line = Image.new("RGB", image.size, "white")
    ImageDraw.Draw(line).line([0, 100, image.width, 300], (40, 150, 110), 60)
    return Image.fromarray(np.uint8(np.asarray(image) * (np.asarray(line) / 255)))


SHIFTS = {
    "as scanned": (zoomed(1), PIXEL_SIZE),
    "2x": (zoomed(2), PIXEL_SIZE / 2),
    "0.5x": (zoomed(0.5), PIXEL_SIZE * 2),
    "2x, size unknown": (zoomed(2), None),
    "0.5x, size unknown": (zoomed(0.5), None),
    "faded": (stained(0.6), PIXEL_SIZE),
    "mixed with white": (
        lambda image: image.point(lambda value: round(0.65 * value + 0.35 * 255)),
        PIXEL_SIZE,
    ),
    "overstained": (stained(1.4), PIXEL_SIZE),
    "less haematoxylin": (stained(0.7, 0.9, 1), PIXEL_SIZE),
    "blur of 1 pixel": (lambda image: image.filter(ImageFilter.GaussianBlur(1)), PIXEL_SIZE),
    "blur of 3 pixels": (lambda image: image.filter(ImageFilter.GaussianBlur(3)), PIXEL_SIZE),
    "JPEG of quality 30": (compressed, PIXEL_SIZE),
    "pen mark": (marked, PIXEL_SIZE),
}


def split():
    rows = read_sheet(data_folder() / "glas" / "sheet.csv", "diagnose")
    return [row for row in rows if row.group not in UNSEEN], [row for row in rows if row.group in UNSEEN]


def main(settings, count=24):
    train, test = split()
    test = [test[place] for place in np.linspace(0, len(test) - 1, min(count, len(test))).astype(int)]
    spec = CellSpec.of_training(settings.cells, [PIXEL_SIZE])

    def tissue(photo, size, coarse=False):
        return describe(photo, None, settings.cells, spec, size, coarse=coarse).features

    cases = []
    for row in train:
        fine, coarse = (tissue(read_photo(row.image), PIXEL_SIZE, flag) for flag in (False, True))
        cases.append(Case(fine, row.labels[0], row.group, coarse))
    model = fit_weights("nime-plus", cases, CLASSES, settings)

    def judged(photos, size):
        calls = [model.judge(tissue(np.asarray(photo), size))[0] for photo in photos]
        return np.array(
            [[call.label, as_text(call.warnings) if call.cell_count else "no cells"] for call in calls]
        ).T

    first = None
    print("| Images | Right | Changed | Warned | Changed without a warning |")
    for name, (shift, size) in SHIFTS.items():
        calls, warnings = judged((shift(Image.open(row.image)) for row in test), size)
        first = calls if first is None else first
        right, changed, warned = calls == [row.labels[0] for row in test], calls != first, warnings != ""
        print("", name, *map(np.sum, (right, changed, warned, changed & ~warned)), "", sep=" | ", flush=True)
    photos = sorted((data_folder() / "msrc" / "images").iterdir())
    warned = judged(map(read_photo, photos), None)[1] != ""
    print(f"{warned.sum()} of {len(warned)} photos from msrc get a warning or no call")


if __name__ == "__main__":
    main(Settings())
