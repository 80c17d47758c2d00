"""The manual's examples run, and its links lead somewhere.

Every ```python block runs, a page's blocks in one namespace. Every `regionmetric` line of a ```sh block runs
on generated files of the names that the manual uses, and every ```yaml block is a valid config.
"""

import re
import shlex
import shutil

import pytest
from PIL import Image

from regionmetric import cli
from regionmetric.locations import ROOT
from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.settings.load import check, read_config
from tests.scenes import write_scenes
from tests.workflow_runs import without_snakemake

PAGES = sorted([ROOT / "README.md", ROOT / "config" / "README.md", *(ROOT / "docs").rglob("*.md")])


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("regionmetric ")]


def pages_with(find):
    return pytest.mark.parametrize(
        "page", [p for p in PAGES if find(p)], ids=lambda p: str(p.relative_to(ROOT))
    )


def write_examples(folder, job):
    """The files that the manual's commands name."""
    write_scenes(folder, "ab")
    (folder / "seeds").rename(folder / "strokes")
    (folder / "truth").rename(folder / "masks")
    for name in ("new-photos", "frames"):
        shutil.copytree(folder / "photos", folder / name)
    if job in ("diagnose", "tag"):
        (folder / "new-images").mkdir()
        lines = ["image,label,fold,group" if job == "diagnose" else "image,labels,fold,group"]
        for number in range(12):
            image = generate(number % 2 / 2, number, side=128)[0]
            Image.fromarray(image).save(folder / f"{number}.png")
            lines.append(f"{number}.png,{('benign', 'malignant')[number % 2]},{number // 6},p{number // 2}")
        shutil.copy(folder / "0.png", folder / "new-images")
        (folder / "sheet.csv").write_text("\n".join(lines))
        (folder / "other-lab.csv").write_text("image,label\n0.png,benign\n1.png,malignant\n")


@pages_with(lambda page: blocks(page, "python"))
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.stem in ("diagnose", "python"):
        write_examples(tmp_path, "diagnose")
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)
    assert len(namespace) > 1


@pages_with(commands)
def test_commands(page, tmp_path, monkeypatch):
    """Without Snakemake's start-up. Demos, paint, benchmarks and networks have tests of their own."""
    monkeypatch.chdir(tmp_path)
    write_examples(tmp_path, page.stem)
    if commands(page)[0][0] == "status":
        without_snakemake("segment", "photos", "--seeds", "strokes", "-o", "out")
    for words in commands(page):
        options = cli.parser().parse_args(words)
        if options.command == "run":
            assert (ROOT / options.config).is_file()
        elif options.command not in ("paint", "demo") and not getattr(options, "features", None):
            without_snakemake(*words)


@pages_with(lambda page: blocks(page, "yaml"))
def test_configs(page, tmp_path):
    for block in blocks(page, "yaml"):
        (tmp_path / "example.yaml").write_text(block)
        assert check(read_config(tmp_path / "example.yaml"), str(page)).model_fields_set


def test_links():
    targets = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert targets
    assert [(page.name, link) for page, link in targets if not (page.parent / link).exists()] == []
