"""What a box says of a photo: which classes it parts, and where the ground is certain."""

from collections.abc import Collection, Sequence

import numpy as np

from regionmetric.errors import InputError
from regionmetric.files.marks.labels import values_in
from regionmetric.files.marks.legend import BACKGROUND, OBJECT, Box, BoxClasses

# The room left beyond an object's stroke that lies outside its box, as a share of the box's side.
_ROOM = 0.25


def clipped_box(source: str, box: Sequence[int], shape: tuple[int, ...]) -> Box:
    """The part of a box that lies on a photo of the (h, w) `shape`."""
    if len(box) != 4:
        raise InputError(f"{source}: a box is four numbers, x0, y0, x1, y1; this has {len(box)}.")
    x0, y0, x1, y1 = (min(max(int(side), 0), shape[1 - i % 2]) for i, side in enumerate(box))
    if x0 >= x1 or y0 >= y1:
        raise InputError(
            f"{source}: the box {list(box)} (x0, y0, x1, y1) holds none of the photo's "
            f"{shape[1]} x {shape[0]} pixels."
        )
    return x0, y0, x1, y1


def within(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """(h, w): true for the pixels of a plane that lie in the box."""
    inside = np.zeros(shape[-2:], bool)
    inside[box[1] : box[3], box[0] : box[2]] = True
    return inside


def fill_outside(labels: np.ndarray, box: Box, ground: int) -> np.ndarray:
    """A copy in which all that is unmarked outside the box is `ground`.

    A stroke of another class out there shows that the object goes on, so the way to it stays unmarked.
    """
    is_open = within(box, labels.shape)
    beyond = ((labels != 0) & (labels != ground)).reshape(-1, *is_open.shape).any(axis=0) & ~is_open
    if beyond.any():
        from scipy import ndimage

        for stroke in ndimage.find_objects(ndimage.label(beyond, np.ones((3, 3)))[0]):
            is_open[_opening(stroke, box, is_open.shape)] = True
    return np.where((labels == 0) & ~is_open, np.uint8(ground), labels)


def _opening(stroke: tuple[slice, ...], box: Box, shape: tuple[int, ...]) -> tuple[slice, ...]:
    """The rows and columns that the object may reach, given those of a stroke outside its box.

    A stroke near the box opens that whole side. One farther off opens a lane, as wide as the stroke suggests.
    """
    first, last = np.array([(side.start, side.stop) for side in stroke]).T
    low, high = np.array(box[1::-1]), np.array(box[:1:-1])
    length = (last - first).max()
    room = np.rint(_ROOM * (high - low)).astype(int)
    before, after = np.maximum(low - first, 0), np.maximum(last - high, 0)
    if (np.maximum(low - last, first - high) <= np.maximum(room, length)).all():
        start = np.where(before, first - before - room, low)
        stop = np.where(after, last + after + room + 1, high)
    else:
        room = np.maximum(length, room // 2)
        start, stop = np.minimum(first, high) - room, np.maximum(last, low) + room
    # The photo's outermost pixels stay ground unless the box holds them, so that there always is some.
    start = np.maximum(start, np.minimum(low, 1))
    stop = np.minimum(stop, np.maximum(high, np.subtract(shape, 1)))
    return tuple(map(slice, start, stop))


def guess_box_classes(
    labels: np.ndarray,
    box: Box,
    known: Collection[int],
    object_id: int | None,
    ground: int | None,
    are_ids_ordered: bool,
) -> BoxClasses:
    """The classes of a box that names none, from the strokes and the legend's `known` classes.

    `object_id` and `ground` are given where something else tells them. With `are_ids_ordered`, the lower of
    two ids is the object.
    """
    painted = values_in(labels)
    inside = np.bincount(labels[..., box[1] : box[3], box[0] : box[2]].ravel(), minlength=256)
    outside = np.bincount(labels.ravel(), minlength=256) - inside
    inner = [key for key in painted if inside[key] > outside[key]]
    ids = sorted({*painted, *known})
    if ground is None or ground == object_id:
        rivals = [key for key in ids if key != object_id]
        outer = [key for key in rivals if outside[key] and key not in inner]
        if are_ids_ordered and len(ids) == 2:
            ground = rivals[-1]
        elif are_ids_ordered and rivals == [BACKGROUND]:
            ground = BACKGROUND
        elif outer := [key for key in outer if key != OBJECT or object_id or not are_ids_ordered or ids[2:]]:
            ground = max(outer, key=outside.__getitem__)
        elif are_ids_ordered and list(painted) == [BACKGROUND] and object_id != BACKGROUND:
            ground = BACKGROUND
        elif unused := [key for key in rivals if key not in painted]:
            ground = BACKGROUND if BACKGROUND in unused else unused[-1]
        elif len(rivals) > 1 or (rivals and object_id):
            ground = BACKGROUND if BACKGROUND in rivals else max(rivals, key=outside.__getitem__)
        else:
            ground = OBJECT if BACKGROUND in (object_id, *ids) else BACKGROUND
    candidates = [object_id] if object_id else [*inner, *painted, *ids, OBJECT, BACKGROUND]
    return BoxClasses(next(key for key in candidates if key != ground), ground)
