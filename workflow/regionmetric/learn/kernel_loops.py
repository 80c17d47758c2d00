"""The compiled loops behind the graph kernels. Every inner loop runs along a contiguous float32 row."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Points = tuple[Floats, Floats]  # samples, and their squared lengths

LEAST, LARGEST, SUM = range(3)
PANEL = 64  # samples whose partial results stay in the cache between two poolings

_loop = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# Below this share of |x|^2 + |y|^2, a distance from the matrix product has lost too many digits.
_CANCELLED = np.float32(4e-3)


@intrinsic
def _power_of_two(typing_context: Any, exponent: Any) -> Any:
    """2^exponent for a whole float32 in [-126, 127], by writing the exponent's bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        biased = builder.add(builder.fptosi(arguments[0], word), word(127))
        return builder.bitcast(builder.shl(biased, word(23)), ir.FloatType())

    return types.float32(types.float32), generate


def _vector_at(context: Any, builder: Any, kind: Any, value: Any, row: Any, column: Any, lanes: int) -> Any:
    """A pointer to array[row, column:column + lanes] as one vector."""
    array = context.make_array(kind)(context, builder, value)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, [row, column])
    return builder.bitcast(pointer, ir.VectorType(ir.FloatType(), lanes).as_pointer())


@intrinsic
def _transpose_tile(typing_context: Any, source: Any, i: Any, j: Any, target: Any, k: Any, m: Any) -> Any:
    """target[k:k+8, m:m+8] = source[i:i+8, j:j+8].T in registers, which LLVM does not find by itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def row(first: int, step: int) -> Any:
            value, top, left = arguments[first : first + 3]
            at = builder.add(top, top.type(step))
            return _vector_at(context, builder, signature.args[first], value, at, left, 8)

        lanes = ir.VectorType(ir.IntType(32), 8)
        halves = lanes([0, 8, 1, 9, 2, 10, 3, 11]), lanes([4, 12, 5, 13, 6, 14, 7, 15])
        rows = [builder.load(row(0, step), align=4) for step in range(8)]
        for _ in range(3):
            rows = [builder.shuffle_vector(rows[r], rows[r + 4], half) for r in range(4) for half in halves]
        for step in range(8):
            builder.store(rows[step], row(3, step), align=4)
        return context.get_dummy_value()

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), generate


@intrinsic
def _pool_lanes(
    _: Any, source: Any, j: Any, members: Any, begin: Any, end: Any, how: Any, out: Any, k: Any, m: Any
) -> Any:
    """`pool` for out[k, m:m+PANEL] from the columns j:j+PANEL, with the running result in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, j, members, begin, end, how, out, k, m = arguments
        indices = context.make_array(signature.args[2])(context, builder, members).data

        def load(at: Any) -> Any:
            row = builder.load(builder.gep(indices, [at]))
            lanes = _vector_at(context, builder, signature.args[0], source, row, j, PANEL)
            return builder.load(lanes, align=4)

        result = cgutils.alloca_once_value(builder, load(begin))
        for code, order in ((LEAST, "<"), (LARGEST, ">"), (SUM, None)):
            with (
                builder.if_then(builder.icmp_signed("==", how, how.type(code))),
                cgutils.for_range(builder, end, start=builder.add(begin, begin.type(1))) as loop,
            ):
                old, new = builder.load(result), load(loop.index)
                if order:
                    builder.store(builder.select(builder.fcmp_ordered(order, old, new), old, new), result)
                else:
                    builder.store(builder.fadd(old, new), result)
        target = _vector_at(context, builder, signature.args[6], out, k, m, PANEL)
        builder.store(builder.load(result), target, align=4)
        return context.get_dummy_value()

    return types.void(source, types.intp, members, *[types.intp] * 3, out, types.intp, types.intp), generate


@_loop
def _decay(x: np.float32) -> np.float32:
    """exp(-x) for x >= 0, to a relative 1e-5. Unlike a call into libm, it vectorises."""
    power = max(x * np.float32(-1.4426950409), np.float32(-60))
    whole = np.rint(power)
    part = power - whole
    series = np.float32(0.0096761) + part * np.float32(0.0013400)
    series = np.float32(0.0555033) + part * series
    series = np.float32(0.2402211) + part * series
    series = np.float32(0.6931472) + part * series
    return (np.float32(1) + part * series) * _power_of_two(whole)


@_loop
def _squared_distance(x: Floats, i: int, y: Floats, j: int) -> np.float32:
    total = np.float32(0)
    for c in range(x.shape[1]):
        total += (x[i, c] - y[j, c]) * (x[i, c] - y[j, c])
    return total


@_loop
def transpose(
    source: Floats, i: int, j: int, rows: int, columns: int, target: Floats, k: int, m: int
) -> None:
    """target[k:k+columns, m:m+rows] = source[i:i+rows, j:j+columns].T; the two must not overlap."""
    tiled_rows, tiled_columns = rows & -8, columns & -8
    for band in range(0, tiled_rows, 64):
        for c in range(0, tiled_columns, 8):
            for r in range(band, min(band + 64, tiled_rows), 8):
                _transpose_tile(source, i + r, j + c, target, k + c, m + r)
    for r in range(rows):
        for c in range(tiled_columns if r < tiled_rows else 0, columns):
            target[k + c, m + r] = source[i + r, j + c]


@_loop
def mirror(matrix: Floats, start: int, stop: int) -> None:
    """Copy rows start:stop of the lower triangle into the upper one."""
    edge = np.int64(0)  # a plain 0 would compile `transpose` a second time
    transpose(matrix, start, edge, stop - start, start, matrix, edge, start)
    for i in range(start, stop):
        for j in range(start, i):
            matrix[j, i] = matrix[i, j]


@_loop
def to_distances(products: Floats, left: Points, right: Points, start: int, stop: int, width: int) -> None:
    """Turn products[start:stop, :width] = x y' into squared distances, in place.

    Where |x|^2 + |y|^2 - 2 x.y cancels, the distance is summed directly, so equal samples are at exactly 0.
    """
    (x, x_norms), (y, y_norms) = left, right
    for i in range(start, stop):
        own = x_norms[i]
        for first in range(0, width, 256):
            row, norms = products[i, first:width], y_norms[first:width]
            count = min(256, width - first)
            cancelled = False
            for j in range(count):
                both = own + norms[j]
                distance = both - np.float32(2) * row[j]
                row[j] = distance
                cancelled |= distance < _CANCELLED * both
            if cancelled:
                for j in range(count):
                    if row[j] < _CANCELLED * (own + norms[j]):
                        row[j] = _squared_distance(x, i, y, first + j)


@_loop
def mean_within(x: Floats, starts: Indices, members: Indices, alpha: np.float32, out: Floats) -> None:
    """out[i] = the mean of f over all pairs of neighbours of i: DP's second term on the diagonal."""
    for i in range(len(out)):
        total = 0.0
        for p in range(starts[i], starts[i + 1]):
            for q in range(starts[i], p):
                total += _decay(alpha * _squared_distance(x, members[p], x, members[q]))
        count = starts[i + 1] - starts[i]
        out[i] = (count + 2 * total) / (count * count)


@_loop
def pool(source: Floats, starts: Indices, members: Indices, how: int, out: Floats, at: int) -> None:
    """out[i, at + j] = the LEAST, the LARGEST or the SUM of source[p, j] over the neighbours p of i."""
    width = source.shape[1]
    for i in range(len(out)):
        begin, end = starts[i], starts[i + 1]
        if width >= PANEL:
            for first in range(0, width, PANEL):
                j = min(first, width - PANEL)  # the last lanes overlap those before
                _pool_lanes(source, j, members, begin, end, how, out, i, at + j)
            continue
        row = out[i, at : at + width]
        for k in range(begin, end):
            values = source[members[k]]
            for j in range(width):
                old, new = row[j], values[j]
                pooled = old + new if how == SUM else min(old, new) if how == LEAST else max(old, new)
                row[j] = new if k == begin else pooled


@_loop
def decay(distances: Floats, alpha: np.float32, out: Floats) -> None:
    """out = exp(-alpha distances), over the top left corner that `out` covers."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = _decay(alpha * distances[i, j])


@_loop
def finish_dp(out: Floats, centres: Floats, first: int, rows: Floats, columns: Floats) -> None:
    """Equation 1, in place on the rows from `first` on that `centres` (F) covers; `out` holds the sums of f.

    `rows` and `columns` are (3, samples): 1 / m, then the factors that give DP and HD a unit diagonal.
    """
    for i in range(centres.shape[0]):
        row, share, scale = out[first + i], rows[0, first + i], rows[1, first + i]
        for j in range(centres.shape[1]):
            row[j] = (centres[i, j] + row[j] * share * columns[0, j]) * scale * columns[1, j]


@_loop
def finish_hd(
    out: Floats, centres: Floats, first: int, rows: Floats, columns: Floats, back: Floats, alpha: np.float32
) -> None:
    """Equations 2 and 4, likewise; `out` holds H and `back` H'."""
    for i in range(centres.shape[0]):
        row, share, scale = out[first + i], rows[0, first + i], rows[2, first + i]
        for j in range(centres.shape[1]):
            sets = _decay(alpha * np.sqrt(max(row[j], back[i, j])))
            row[j] = (centres[i, j] + sets * share * columns[0, j]) * scale * columns[2, j]


@_loop
def finish_mp(out: Floats, centres: Floats, first: int, rows: Floats, columns: Floats, back: Floats) -> None:
    """Equation 3, likewise; `out` holds m_i S and `back` m_j S'."""
    for i in range(centres.shape[0]):
        row, share = out[first + i], rows[0, first + i]
        for j in range(centres.shape[1]):
            row[j] = (centres[i, j] + row[j] * share + back[i, j] * columns[0, j]) * np.float32(1 / 3)
