"""The exact K1 nearest instances of every super-bag, by L1 distance (RB2C, equations 1 and 3).

Each pair of instances is compared once, however many super-bags the reference lies in, and in two passes.
The first rounds the features to 10-bit codes and uses |a - b| = a + b - 2 min(a, b): two 16-bit vector
operations for 16 features on AVX2. Less the rounding errors, that is a lower bound on the distance. Only
pairs whose bound could enter a list of nearest neighbours get their real distance, so the result is exact.

The two vector loops are written as LLVM vectors because the auto-vectoriser does not keep their sums in
registers. They use no instruction of a particular processor.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64  # queries that are compared with a reference at once, one bit of a mask each
PAIR = 2  # references a step: with LANES, eight AVX2 registers of sums
BLOCK = 64  # references between updates of the thresholds; their sums stay in the first-level cache
TOP_CODE = 1023
RUN = 64  # features whose codes can be added up in 16 bits

# A list entry is a distance's bits above a row number, so that comparing integers sorts by both.
_EMPTY = np.int64(np.float32(np.inf).view(np.int32)) << 32
_SHORTS = ir.VectorType(ir.IntType(16), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)


class Neighbours(NamedTuple):
    """Each (queries, labels, K1), nearest first and ties by row; -1 and infinity where a super-bag ends."""

    rows: np.ndarray
    distances: np.ndarray

    def take(self, queries: np.ndarray | slice, k1: int | None = None) -> "Neighbours":
        """The lists of some queries, cut to the first `k1`: what a search with that K1 would find."""
        return Neighbours(self.rows[queries, :, :k1], self.distances[queries, :, :k1])


def search(
    queries: np.ndarray,
    references: np.ndarray,
    members: np.ndarray,
    k1: int,
    query_owners: np.ndarray | None = None,
    reference_owners: np.ndarray | None = None,
) -> Neighbours:
    """Find each query's `k1` nearest references within every label's super-bag.

    `queries` is (q, d), `references` (r, d), and `members` (r, labels) says which super-bags hold each
    reference. A query never matches a reference of the same owner: that leaves a training bag out of its
    own super-bags. Runs on `numba.get_num_threads()` threads, with the same result for any number.
    """
    queries = np.ascontiguousarray(queries, dtype=np.float32)
    references = np.ascontiguousarray(references, dtype=np.float32)
    if query_owners is None or reference_owners is None:
        query_owners, reference_owners = np.full(len(queries), -1), np.zeros(len(references))
    query_owners, reference_owners = query_owners.astype(np.int64), reference_owners.astype(np.int64)
    shape = (len(queries), members.shape[1], k1)
    found = Neighbours(np.empty(shape, np.int32), np.empty(shape, np.float32))
    low, high, step = _grid(references)
    entry_rows, entry_labels = np.divmod(np.flatnonzero(members), members.shape[1])
    entry_starts = np.searchsorted(entry_rows, np.arange(0, len(references) + BLOCK, BLOCK))
    codes = np.zeros((len(references) + PAIR, references.shape[1]), np.uint16)
    offsets = np.empty(len(references), np.int32)

    # A block that is all of the queries' own bag is passed over, so one very large bag takes linear time.
    firsts = np.arange(0, len(references), BLOCK)
    least, most = (ends.reduceat(reference_owners, firsts) for ends in (np.minimum, np.maximum))
    block_owners = np.where(least == most, least, -2)

    def encode(part: slice) -> None:
        _encode(references[part], low, high, step, codes[part], offsets[part])

    def scan(part: slice) -> None:
        tile = queries[part]
        tile_codes = np.zeros((LANES, tile.shape[1]), np.uint16)
        tile_offsets = np.zeros(LANES, np.int32)
        _encode(tile, low, high, step, tile_codes, tile_offsets)
        best = np.full((len(tile), *shape[1:]), _EMPTY)
        asking = (tile, np.ascontiguousarray(tile_codes.T), tile_offsets, query_owners[part])
        offered = (references, codes, offsets, reference_owners, block_owners)
        _scan(asking, offered, (entry_rows, entry_labels, entry_starts), step, best)
        found.rows[part] = np.where(best == _EMPTY, -1, best.astype(np.int32))
        found.distances[part] = (best >> 32).astype(np.int32).view(np.float32)

    with ThreadPoolExecutor(numba.get_num_threads()) as pool:
        list(pool.map(encode, [slice(at, at + 4096) for at in range(0, len(references), 4096)]))
        list(pool.map(scan, [slice(at, at + LANES) for at in range(0, len(queries), LANES)]))
    return found


def _grid(references: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each feature's range without its outliers, and one step for all. Any choice leaves the search exact."""
    sample = np.sort(references[:: len(references) // 1024 + 1].T.astype(np.float64), axis=1)
    outliers = sample.shape[1] // 256
    low, high = sample[:, outliers].copy(), sample[:, -1 - outliers].copy()
    return low, high, float((high - low).max()) / TOP_CODE or 1.0


@njit(cache=True, nogil=True, fastmath={"reassoc", "nnan", "nsz"})
def _encode(
    points: np.ndarray, low: np.ndarray, high: np.ndarray, step: float, codes: np.ndarray, offsets: np.ndarray
) -> None:
    """Round to the grid; a point's offset is the sum of its codes less the sum of their errors.

    Clipping never lengthens a distance, so distance / step >= offset(a) + offset(b) - 2 sum(min(a, b)).
    """
    scale = 1 / step
    for row in range(len(points)):
        total = 0.0
        for k in range(points.shape[1]):
            exact = (min(max(points[row, k], low[k]), high[k]) - low[k]) * scale
            code = np.floor(exact + 0.5)
            codes[row, k] = np.int32(code)
            total += code - abs(exact - code)
        offsets[row] = np.floor(total)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: list[Any], target: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    return builder.bitcast(cgutils.get_item_pointer(context, builder, kind, view, index), target.as_pointer())


def _splat(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


@intrinsic
def _add_minima(_: Any, tile: Any, codes: Any, row: Any, start: Any, stop: Any, sums: Any, slot: Any) -> Any:
    """sums[slot + p, lane] += sum over start <= k < stop of min(tile[k, lane], codes[row + p, k]), p < PAIR.

    The sums begin at zero when `start` is 0.
    """

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        tile_, codes_, row_, start_, stop_, sums_, slot_ = values
        integer = row_.type
        totals = [cgutils.alloca_once_value(builder, _SHORTS(None)) for _ in range(PAIR)]
        with cgutils.for_range(builder, stop_, start=start_) as loop:
            lanes = _address(context, builder, tile, tile_, [loop.index, integer(0)], _SHORTS)
            query = builder.load(lanes, align=2)
            for p, total in enumerate(totals):
                index = [builder.add(row_, integer(p)), loop.index]
                code = builder.load(_address(context, builder, codes, codes_, index, _SHORTS.element))
                code = _splat(builder, code, _SHORTS)
                least = builder.select(builder.icmp_signed("<", query, code), query, code)
                builder.store(builder.add(builder.load(total), least), total)
        for p, total in enumerate(totals):
            out = _address(context, builder, sums, sums_, [builder.add(slot_, integer(p)), integer(0)], _INTS)
            wide = builder.zext(builder.load(total), _INTS)
            with builder.if_else(builder.icmp_signed("==", start_, integer(0))) as (first, later):
                with first:
                    builder.store(wide, out, align=4)
                with later:
                    builder.store(builder.add(builder.load(out, align=4), wide), out, align=4)

    return types.none(tile, codes, types.intp, types.intp, types.intp, sums, types.intp), build


@intrinsic
def _passing(_: Any, sums: Any, slot: Any, offset: Any, needs: Any, label: Any) -> Any:
    """A mask with the bit of each lane where sums[slot, lane] - offset > needs[label, lane]."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums_, slot_, offset_, needs_, label_ = values
        zero = slot_.type(0)
        have = builder.load(_address(context, builder, sums, sums_, [slot_, zero], _INTS), align=4)
        need = builder.load(_address(context, builder, needs, needs_, [label_, zero], _INTS), align=4)
        passes = builder.icmp_signed(">", builder.sub(have, _splat(builder, offset_, _INTS)), need)
        return builder.bitcast(passes, ir.IntType(LANES))

    return types.int64(sums, types.intp, types.int32, needs, types.intp), build


@intrinsic
def _lowest_bit(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@njit(cache=True, nogil=True, fastmath={"reassoc", "nsz"})
def _scan(tile: tuple, pool: tuple, entries: tuple, step: float, best: np.ndarray) -> None:
    """Offer every entry, a reference and one of its labels, to the lists of up to LANES queries."""
    queries, tile_codes, tile_offsets, query_owners = tile
    references, codes, offsets, reference_owners, block_owners = pool
    entry_rows, entry_labels, entry_starts = entries
    width, (_, labels, k1) = references.shape[1], best.shape
    never, always = 2**31 - 1, -(2**30)
    # Room for the float32 error of a distance, so that the bound holds for the value as computed.
    reach = (1 + 2e-7 * width) / step
    needs = np.full((labels, LANES), never, np.int32)
    needs[:, : len(queries)] = always
    sums = np.empty((BLOCK, LANES), np.int32)
    hits = np.empty((BLOCK * labels + 1, 2), np.int64)
    candidates = np.empty(BLOCK * labels * LANES, np.uint64)
    exact = np.empty(len(candidates), np.float32)
    exact_bits = exact.view(np.int32)
    owner = query_owners[0] if query_owners.min() == query_owners.max() else -3
    for block in range(len(block_owners)):
        if block_owners[block] == owner:
            continue
        base = block * BLOCK
        for start in range(0, width, RUN):
            for slot in range(0, min(BLOCK, len(references) - base), PAIR):
                _add_minima(tile_codes, codes, base + slot, start, min(start + RUN, width), sums, slot)
        count = 0
        for entry in range(entry_starts[block], entry_starts[block + 1]):
            row = entry_rows[entry]
            mask = _passing(sums, row - base, offsets[row] >> 1, needs, entry_labels[entry])
            hits[count, 0], hits[count, 1] = entry, mask
            count += mask != 0
        # Three short loops instead of one keep the branches predictable and the distances in flight together.
        pairs = 0
        for hit in range(count):
            mask = hits[hit, 1]
            while mask:
                candidates[pairs] = hits[hit, 0] * LANES + _lowest_bit(mask)
                mask &= mask - 1
                pairs += 1
        for pair in range(pairs):
            entry, lane = candidates[pair] // np.uint64(LANES), candidates[pair] % np.uint64(LANES)
            row = np.uint64(entry_rows[entry])
            distance = np.float32(0)
            for k in range(width):
                distance += abs(queries[lane, k] - references[row, k])
            exact[pair] = np.inf if query_owners[lane] == reference_owners[row] else distance
        for pair in range(pairs):
            entry, lane = candidates[pair] // np.uint64(LANES), candidates[pair] % np.uint64(LANES)
            label = np.uint64(entry_labels[entry])
            key = np.int64(exact_bits[pair]) << 32 | entry_rows[entry]
            worst = key
            for place in range(k1):
                worst = min(best[lane, label, place], key)
                key = max(best[lane, label, place], key)
                best[lane, label, place] = worst
            need = (tile_offsets[lane] - np.int32(worst >> 32).view(np.float32) * reach) / 2 - 2
            needs[label, lane] = max(need, always)
