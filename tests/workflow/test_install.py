"""The installed package carries its workflow."""

import subprocess
import sys
import sysconfig
import venv

import pytest

from regionmetric.locations import ROOT
from tests.workflow_runs import table

pytestmark = pytest.mark.system


def install(folder, source):
    """A new environment with `source` installed, which borrows the dependencies from this one."""
    venv.create(folder)
    (packages,) = folder.glob("lib/*/site-packages")
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "-qq", "--no-deps", source], check=True)
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return packages / "regionmetric"


def test_the_demo_runs_from_a_wheel_and_a_git_url_installs_the_same(tmp_path):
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

    subprocess.run(
        [tmp_path / "wheel" / "bin" / "regionmetric", "demo", "--methods", "nearest-seed", "-o", "out"],
        cwd=tmp_path,
        check=True,
    )
    assert {row["status"] for row in table(tmp_path / "out" / "items.tsv")} == {"done"}
    assert str(installed[0] / "bundle") in (tmp_path / "out" / "work" / "memory.json").read_text()
