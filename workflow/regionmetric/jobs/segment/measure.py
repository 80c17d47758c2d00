"""The area, position and shape of the objects in a mask."""

import numpy as np

_PROPERTIES = {
    "area": "num_pixels",
    "x": "centroid-1",
    "y": "centroid-0",
    "x0": "bbox-1",
    "y0": "bbox-0",
    "x1": "bbox-3",
    "y1": "bbox-2",
    "perimeter": "perimeter",
    "major_axis": "axis_major_length",
    "minor_axis": "axis_minor_length",
    "eccentricity": "eccentricity",
}
OBJECT_COLUMNS = tuple(_PROPERTIES)


def measure_objects(mask: np.ndarray) -> list[list[float]]:
    """For each 8-connected part of a class other than 0, largest first: its class, then `OBJECT_COLUMNS`."""
    from skimage.measure import label, regionprops_table

    wanted = ["intensity_max", *_PROPERTIES.values()]
    properties = list(dict.fromkeys(name.partition("-")[0] for name in wanted))
    table = regionprops_table(label(mask), mask, properties)
    table["intensity_max"] = table["intensity_max"].astype(int)
    rows = [list(row) for row in zip(*(table[name].round(3).tolist() for name in wanted), strict=True)]
    return sorted(rows, key=lambda row: -row[1])


def kept_pixels(mask: np.ndarray, object_id: int | None) -> np.ndarray:
    """The cut-out's pixels: the object or, without one, all but the class that covers most of the border."""
    if object_id:
        return mask == object_id
    return mask != np.bincount(np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])).argmax()
