"""The installed package carries its workflow."""

import os
import subprocess
import sys
import sysconfig
import venv

import pytest

from regionmetric.locations import ROOT
from tests.workflow_runs import as_words, table, three_jobs

pytestmark = pytest.mark.system

API_AND_PAINT = """
import sys
from pathlib import Path
import numpy as np
import regionmetric
from regionmetric.paint.server import make_app
from regionmetric.settings.run import Settings

assert regionmetric.__file__.startswith(sys.prefix)
seeds = np.zeros((40, 40), np.uint8)
seeds[0], seeds[-1] = 1, 2
regionmetric.segment(np.zeros((40, 40, 3), np.uint8), seeds)
page = make_app(Path("photos"), Path("seeds"), Settings(methods=["nearest-seed"])).test_client()
key = page.get("/api/photos").json["photos"][0]["key"]
assert page.get("/").status_code == page.get(f"/api/photos/{key}/mask.png").status_code == 200
"""


def install(folder, source):
    """A new environment with `source` installed, which borrows the dependencies from this one."""
    venv.create(folder)
    (packages,) = folder.glob("lib/*/site-packages")
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "-qq", "--no-deps", source], check=True)
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return packages / "regionmetric"


def test_every_job_runs_from_a_read_only_wheel_and_a_git_url_installs_the_same(tmp_path):
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-qq", "--no-deps", "-w", tmp_path, tmp_path / "clone"],
        check=True,
    )
    installed = [
        install(tmp_path / "wheel", next(tmp_path.glob("*.whl"))),
        install(tmp_path / "git", f"git+{(tmp_path / 'clone').as_uri()}"),
    ]
    contents = [
        {
            path.relative_to(package): path.read_bytes()
            for path in package.rglob("*")
            if path.is_file() and path.suffix != ".pyc"
        }
        for package in installed
    ]
    assert contents[0] == contents[1]

    def run(program, *words):
        """Even root cannot write to the environment, which is also the home folder."""
        script = 'mount --bind -o ro "$HOME" "$HOME" && exec "$@"'
        command = ["unshare", "--mount", "sh", "-c", script, "sh", tmp_path / "wheel/bin" / program, *words]
        # Every process here compiles anew, which is quicker without optimising.
        own = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "wheel"), "NUMBA_OPT": "0"}
        subprocess.run(command, cwd=tmp_path, env=own, check=True)

    _, diagnose, tag = three_jobs(tmp_path, "nearest-seed", "pooled", "pooled")
    run("regionmetric", "demo", "--methods", "nearest-seed", "-o", "segment")
    for config in (diagnose, tag):
        run("regionmetric", *as_words(config))
    for job in ("segment", "diagnose", "tag"):
        assert {row["status"] for row in table(tmp_path / job / "items.tsv")} == {"done"}
    bundled, copied = (
        installed[0] / "bundle/resources/strokes",
        tmp_path / "segment/work/demo/segment/strokes",
    )
    assert {path.name for path in copied.iterdir()} == {path.name for path in bundled.iterdir()}
    run("python", "-c", API_AND_PAINT)
