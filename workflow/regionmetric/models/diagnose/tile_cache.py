"""The described tiles of a training slide, kept on disk while a model learns from Python."""

import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path

from regionmetric.models.diagnose.examples import TileCells


class TileCache:
    """Training reads a tile several times, and all tiles are too many to hold. The files go with this."""

    def __init__(self, describe: Callable[[int], TileCells | None]) -> None:
        self._describe = describe
        self._folder = Path(tempfile.mkdtemp(prefix="regionmetric-tiles-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def read(self, place: int) -> TileCells | None:
        path = self._folder / str(place)
        if not path.exists():
            path.write_bytes(pickle.dumps(self._describe(place)))
        cells: TileCells | None = pickle.loads(path.read_bytes())
        return cells
