"""The errors and warnings that users see as plain messages, without a traceback."""

import errno
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# As torch, HDF5, C++ and the image decoders put it.
_NO_MEMORY = re.compile(
    r"out of memory|(can.?t|cannot|unable to) allocate|allocation failed|bad_alloc|insufficient memory"
    r"|MemoryError|can't start new thread",
    re.IGNORECASE,
)
_OF_THE_FILE = {None, errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ENOTDIR, errno.ELOOP}
_OF_THE_FILE |= {errno.ENAMETOOLONG, errno.EINVAL, errno.EOVERFLOW, errno.EFBIG}  # a wild name or offset
_NOTED: ContextVar[list[str]] = ContextVar("noted")


class RegionMetricError(Exception):
    """A problem that the user can fix; the message says how."""


class InputError(RegionMetricError, ValueError):
    """A file, array or setting is unusable. The message names it and the cause."""


class SetupError(RegionMetricError):
    """The machine or the output folder is not ready: a missing extra or model, a run in progress."""


class InputWarning(UserWarning):
    """The input is usable but probably not what was meant."""


def warn(message: str) -> None:
    """Give an `InputWarning`."""
    _NOTED.get([]).append(message)
    warnings.warn(message, InputWarning, stacklevel=3)


@contextmanager
def noting_warnings(noted: list[str]) -> Iterator[None]:
    """Add what `warn` says in this thread to `noted`. Of nested blocks, only the innermost notes it."""
    token = _NOTED.set(noted)
    try:
        yield
    finally:
        _NOTED.reset(token)


def cause_of(error: BaseException) -> str:
    """One line on an error that is not the input's fault."""
    trouble = machine_trouble(error)
    text = " ".join(str(error).split())
    if trouble is None:
        return f"unexpected {type(error).__name__}: {text}"
    if isinstance(trouble, MemoryError) or _NO_MEMORY.search(text):
        return f"out of memory ({text})" if text else "out of memory"
    return text


def machine_trouble(error: BaseException | None) -> BaseException | None:
    """The lack of memory, or the fault of a disk, network or installation, behind `error`; else None.

    Unlike a refusal of the input, it may be gone on the next try, so it is never cached.
    """
    if isinstance(error, MemoryError | ImportError) or (
        not isinstance(error, RegionMetricError) and _NO_MEMORY.search(str(error))
    ):
        return error
    while error and not (isinstance(error, OSError) and error.errno not in _OF_THE_FILE):
        error = error.__cause__ or error.__context__
    return error
