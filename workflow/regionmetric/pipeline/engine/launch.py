"""The program of every job: `python -P launch.py supervisor|summary OUTPUT CORES`.

It loads the package that it lies in, so that a conda environment needs only the dependencies.
"""

import atexit
import gc
import importlib.util
import os
import sys
from pathlib import Path


def main(program: str, path: str, cores: str) -> int:
    spec = importlib.util.spec_from_file_location("regionmetric", Path(__file__).parents[2] / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    module = importlib.import_module(f"regionmetric.pipeline.engine.{program}")
    return module.main(Path(os.path.abspath(path)), int(cores))  # noqa: PTH100


if __name__ == "__main__":
    # Imports make many objects and little garbage. Collecting them, then or at the end, slows a short job.
    atexit.register(gc.freeze)
    gc.set_threshold(50_000)
    sys.exit(main(*sys.argv[1:]))
