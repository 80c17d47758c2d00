"""A convolutional layer and its gradients on one CPU thread.

Images are (n, h, w, c) float32, and kernels (size, size, inputs, outputs). Images are padded with zeros.
The layer and both gradients are matrix products whose rows are found through tables of offsets, so that
no patch is ever copied (Dukhan 2019).
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
"""The gradients need channel counts that this divides, except for the inputs of a network's first layer."""
_ROWS = 6  # with the lanes, this fills twelve of AVX2's sixteen registers
_TERMS = 512  # of one sum at a time, so that their factors stay in the cache
_BAND_VALUES = 65_536
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def convolve(
    images: np.ndarray, kernel: np.ndarray, bias: np.ndarray, stride: int, rectify: bool
) -> np.ndarray:
    """The (n, h / stride, w / stride, outputs) responses; with `rectify`, negative ones are 0."""
    outputs = len(bias)
    if spare := -outputs % LANES:
        kernel = np.pad(kernel, [(0, 0), (0, 0), (0, 0), (0, spare)])
        bias = np.pad(bias, (0, spare))
    return _convolve(np.ascontiguousarray(images), kernel, bias, stride, rectify)[..., :outputs]


@njit(cache=True, nogil=True)
def _convolve(
    images: np.ndarray, kernel: np.ndarray, bias: np.ndarray, stride: int, rectify: bool
) -> np.ndarray:
    """It takes a band of rows at a time, which stays in the cache however large the image is."""
    count, height, width, channels = images.shape
    size, outputs = len(kernel), len(bias)
    out = np.empty((count, height // stride, width // stride, outputs), np.float32)
    band = stride * max(_BAND_VALUES // (width * max(channels * stride, outputs)), 4)
    patches, taps = _offsets((1, min(band, height), width, channels), size, stride)
    for image in range(count):
        for top in range(0, height, band):
            bottom = min(top + band, height)
            padded = _padded(images[image : image + 1], size, top, bottom)
            part = out[image, top // stride : bottom // stride].reshape(-1, outputs)
            for row in range(len(part)):
                for column in range(outputs):
                    part[row, column] = bias[column]
            rows = _rows(len(part), outputs)
            _add_product(part, rows, padded, patches[: len(part)], taps, kernel.reshape(-1, outputs))
            if rectify:
                responses = part.ravel()
                for i in range(len(responses)):
                    responses[i] = max(responses[i], np.float32(0))
    return out


@njit(cache=True, nogil=True)
def kernel_gradient(images: np.ndarray, size: int, stride: int, gradient: np.ndarray) -> np.ndarray:
    """That of the kernel, from the `gradient` of the responses."""
    outputs = gradient.shape[3]
    patches, taps = _offsets(images.shape, size, stride)
    out = np.zeros((len(taps), outputs), np.float32)
    padded = _padded(images, size, 0, images.shape[1])
    _add_product(out, _rows(len(taps), outputs), padded, taps, patches, gradient.reshape(-1, outputs))
    return out.reshape(size, size, images.shape[3], outputs)


@njit(cache=True, nogil=True)
def image_gradient(kernel: np.ndarray, stride: int, gradient: np.ndarray) -> np.ndarray:
    """That of the images, from the `gradient` of the responses."""
    size, _, inputs, outputs = kernel.shape
    count, height, width = len(gradient), gradient.shape[1] * stride, gradient.shape[2] * stride
    edge = (size - 1) // 2
    padded = np.zeros((count, height + 2 * edge, width + 2 * edge, inputs), np.float32)
    patches, _ = _offsets((count, height, width, inputs), size, stride)
    responses = _rows(len(patches), outputs)
    for row in range(size):
        starts = patches + np.uint64(row * padded.shape[2] * inputs)
        weights = _transposed(kernel[row].reshape(-1, outputs))
        _add_product(padded, starts, gradient, responses, _rows(outputs, 1), weights)
    out = np.empty((count, height, width, inputs), np.float32)
    for image in range(count):
        for y in range(height):
            _copy(padded[image, y + edge, edge : edge + width].ravel(), out[image, y].ravel())
    return out


@njit(cache=True, nogil=True)
def _padded(images: np.ndarray, size: int, top: int, bottom: int) -> np.ndarray:
    """The rows from `top` to `bottom`, with all around them that a kernel of this size reaches."""
    count, height, width, channels = images.shape
    edge = (size - 1) // 2
    padded = np.zeros((count, bottom - top + 2 * edge, width + 2 * edge, channels), np.float32)
    for image in range(count):
        for y in range(max(top - edge, 0), min(bottom + edge, height)):
            _copy(images[image, y].ravel(), padded[image, y - top + edge, edge : edge + width].ravel())
    return padded


@njit(cache=True, nogil=True)
def _transposed(matrix: np.ndarray) -> np.ndarray:
    out = np.empty((matrix.shape[1], matrix.shape[0]), np.float32)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = matrix[column, row]
    return out


@njit(cache=True, nogil=True)
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """numba's assignment to a slice is several times slower."""
    for i in range(len(source)):
        target[i] = source[i]


@njit(cache=True, nogil=True)
def _offsets(shape: tuple[int, int, int, int], size: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each response's patch starts in the padded images, and where each value lies in a patch."""
    count, height, width, channels = shape
    edge = (size - 1) // 2
    line = (width + 2 * edge) * channels
    patches = np.empty((count, height // stride, width // stride), np.uint64)
    for image, y, x in np.ndindex(patches.shape):
        patches[image, y, x] = (image * (height + 2 * edge) + y * stride) * line + x * stride * channels
    taps = np.empty((size, size * channels), np.uint64)
    for y, x in np.ndindex(taps.shape):
        taps[y, x] = y * line + x
    return patches.ravel(), taps.ravel()


@njit(cache=True, nogil=True)
def _rows(count: int, length: int) -> np.ndarray:
    return np.arange(0, count * length, length).astype(np.uint64)


@njit(cache=True, nogil=True)
def _add_product(
    out: np.ndarray,
    out_rows: np.ndarray,
    left: np.ndarray,
    left_rows: np.ndarray,
    left_columns: np.ndarray,
    right: np.ndarray,
) -> None:
    """out.flat[out_rows[i] + j] += sum over k of left.flat[left_rows[i] + left_columns[k]] * right[k, j]."""
    values, last = left.reshape(-1), len(left_rows) - 1
    terms, width = right.shape
    for first in range(0, terms, _TERMS):
        columns = left_columns[first : first + _TERMS]
        for i in range(0, last + 1, _ROWS):
            a, b, c = left_rows[i], left_rows[min(i + 1, last)], left_rows[min(i + 2, last)]
            d, e, f = left_rows[min(i + 3, last)], left_rows[min(i + 4, last)], left_rows[min(i + 5, last)]
            for j in range(0, width, LANES):
                sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = _zeros()
                for k in range(len(columns)):
                    factors, column = _load(right, (first + k) * width + j), columns[k]
                    sum_a = _multiply_add(values[a + column], factors, sum_a)
                    sum_b = _multiply_add(values[b + column], factors, sum_b)
                    sum_c = _multiply_add(values[c + column], factors, sum_c)
                    sum_d = _multiply_add(values[d + column], factors, sum_d)
                    sum_e = _multiply_add(values[e + column], factors, sum_e)
                    sum_f = _multiply_add(values[f + column], factors, sum_f)
                sums = (sum_a, sum_b, sum_c, sum_d, sum_e, sum_f)
                for row in range(_ROWS):
                    if i + row <= last:
                        _add_to(out, np.int64(out_rows[i + row]) + j, sums[row])


class _VectorType(types.Type):
    """`LANES` float32 values in registers. LLVM maps it to whatever vectors the processor has."""


_vector = _VectorType("lanes")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the vector at a flat index, which is the second argument, in the array that is the first."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def _zeros(typing: Any) -> Any:
    return _vector(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def _load(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _vector(array, index), generate


@intrinsic
def _add_to(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(builder.fadd(builder.load(address, align=4), arguments[2]), address, align=4)

    return types.void(array, index, vector), generate


@intrinsic
def _multiply_add(typing: Any, number: Any, vector: Any, total: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), arguments[0], ir.IntType(32)(0))
        numbers = builder.shuffle_vector(
            first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        )
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(fused, [numbers, arguments[1], arguments[2]])

    return _vector(types.float32, vector, total), generate
