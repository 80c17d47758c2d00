"""Small generated photos with strokes and truth, and reading such files."""

import numpy as np
from PIL import Image

from regionmetric.files.marks.mark_files import MarkFiles
from regionmetric.files.marks.masks import mask_png
from regionmetric.files.marks.reading import read_marks
from regionmetric.files.pictures.photos import open_picture, single_plane


def read_photo(paths, settings=None):
    """The (h, w, 3) uint8 photo that a cut-out sees."""
    return single_plane(open_picture(paths, settings)).rgb()


def read_seeds(path, shape, colour_ids=None, object_id=None, box=None, need_two=True):
    """One photo's strokes as the command reads them; `path` is None if it only has a box."""
    return read_marks(MarkFiles(path, colour_ids=colour_ids, box=box), shape, object_id, need_two)


def draw_scene(seed, size=64):
    """A noisy red disc on blue: the photo, its strokes (1 object, 2 background) and its true mask."""
    random = np.random.default_rng(seed)
    x, y = random.integers(size * 0.4, size * 0.6, 2)
    rows, columns = np.indices((size, size + 16))
    disc = np.hypot(rows - y, columns - x) < size / 4
    photo = np.where(disc[..., None], (200, 60, 50), (50, 90, 180)) + random.normal(0, 12, (*disc.shape, 3))
    strokes = np.zeros(disc.shape, np.uint8)
    strokes[y, x - size // 6 : x + size // 6] = 1
    strokes[2, 2:-2] = strokes[2:-2, -3] = 2
    return photo.clip(0, 255).astype(np.uint8), strokes, disc.astype(np.uint8) * 255


def write_scene(folder, name, seed):
    photo, strokes, truth = draw_scene(seed)
    for part in ("photos", "seeds", "truth"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    Image.fromarray(photo).save(folder / "photos" / f"{name}.png")
    (folder / "seeds" / f"{name}.png").write_bytes(mask_png(strokes))
    Image.fromarray(truth).save(folder / "truth" / f"{name}.png")


def write_scenes(folder, names="abc", **settings):
    """Write scenes into `folder`, and return the dotted settings that segment them."""
    for seed, name in enumerate(names):
        write_scene(folder, name, seed)
    paths = {"input": "photos", "seeds": "seeds", "truth": "truth"}
    config = {key: str(folder / part) for key, part in paths.items()}
    return config | {"job": "segment", "methods": ["nime-ck"], "superpixels.count": 60} | settings
