"""A GlaS model on unseen patients as other labs would scan them: `python -m tests.benchmarks.shifts`.

The 24 images are spread evenly over those of six patients. The last row is photos that show no tissue.
"""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

import regionmetric as rm
from regionmetric.files.tables.sheets import read_sheet
from tests.benchmarks.timing import data_folder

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


def marked(colour):
    def mark(image):
        line = Image.new("RGB", image.size, "white")
        ImageDraw.Draw(line).line([0, 100, image.width, 300], colour, 60)
        return Image.fromarray(np.uint8(np.asarray(image) * (np.asarray(line) / 255)))

    return mark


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
    "green pen": (marked((40, 150, 110)), PIXEL_SIZE),
    "blue pen": (marked((50, 80, 200)), PIXEL_SIZE),
    "red pen": (marked((220, 40, 40)), PIXEL_SIZE),
    "black pen": (marked((50, 50, 55)), PIXEL_SIZE),
}


def split():
    rows = read_sheet(data_folder() / "glas" / "sheet.csv", "diagnose")
    return [row for row in rows if row.group not in UNSEEN], [row for row in rows if row.group in UNSEEN]


def main(count=24):
    train, test = split()
    test = [test[place] for place in np.linspace(0, len(test) - 1, min(count, len(test))).astype(int)]
    images, labels, groups = zip(*((row.image, row.labels[0], row.group) for row in train), strict=True)
    model = rm.Diagnoser(settings={"cells.pixel_size": PIXEL_SIZE}).fit(images, labels, groups)
    truth = np.array([row.labels[0] for row in test])
    print("| Images | Right | Undecided | Wrong | Wrong without a warning | Warned |")
    for name, (shift, size) in SHIFTS.items():
        photos = (np.asarray(shift(Image.open(row.image))) for row in test)
        calls = [
            model.predict(rm.Picture.of(photo, pixel_size=size and (size, size))).call for photo in photos
        ]
        right = np.array([call.label for call in calls]) == truth
        undecided = np.array([call.score is None for call in calls])
        warned = np.array([bool(call.warnings) for call in calls])
        wrong = ~right & ~undecided
        print(
            "",
            name,
            *map(np.sum, (right, undecided, wrong, wrong & ~warned, warned)),
            "",
            sep=" | ",
            flush=True,
        )
    calls = [model.predict(photo).call for photo in sorted((data_folder() / "msrc" / "images").iterdir())]
    called = [call for call in calls if call.score is not None]
    silent = sum(not call.warnings for call in called)
    print(f"{len(called)} of {len(calls)} photos from msrc get a call, {silent} of them without a warning")


if __name__ == "__main__":
    main()
