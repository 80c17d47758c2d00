import gc
import os

import pytest
from hypothesis import HealthCheck, settings

# Several workers share the cores, so an idle thread must sleep rather than spin.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# The libraries, and numba as it compiles, make millions of objects that are no garbage.
gc.set_threshold(50_000)
# The folders whose tests take longest. They go first, so that no worker is left with one at the end.
SLOW_FOLDERS = ("workflow", "paint", "release", "models")
# Each worker starts with another job's code, so that no two compile the same functions at once.
FIRST_FILES = ("test_cache.py", "test_slurm.py", "test_tag.py", "test_install.py", "test_snakemake.py")
OPTIONAL_MARKS = ("system", "slow")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    for mark in OPTIONAL_MARKS:
        parser.addoption(f"--{mark}", action="store_true", help=f"also run the tests marked `{mark}`")


def pytest_runtest_setup(item):
    for mark in OPTIONAL_MARKS:
        if item.get_closest_marker(mark) and not item.config.getoption(f"--{mark}"):
            pytest.skip(f"runs only with --{mark}")


def pytest_collection_modifyitems(items):
    def place(item):
        folder = item.nodeid.split("/")[1]
        if folder == "workflow" and item.path.name in FIRST_FILES:
            return FIRST_FILES.index(item.path.name) - len(FIRST_FILES)
        return SLOW_FOLDERS.index(folder) if folder in SLOW_FOLDERS else len(SLOW_FOLDERS)

    items.sort(key=place)
    gc.freeze()
