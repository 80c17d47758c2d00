"""The manual's examples run, and its links lead somewhere.

Every ```python block runs, a page's blocks in one namespace, and every ```yaml block is a valid config.
A job's page is followed from its demo's files, and must print its ```output blocks. On other pages, every
`regionmetric` line of a ```sh block runs on generated files of the names that the manual uses.
"""

import re
import shlex
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest
from PIL import Image

from regionmetric import cli
from regionmetric.locations import ROOT
from regionmetric.pipeline.diagnose.demo import generate
from regionmetric.settings.load import check, read_config
from tests.scenes import write_scenes
from tests.workflow_runs import without_snakemake

PAGES = sorted([ROOT / "README.md", ROOT / "config" / "README.md", *(ROOT / "docs").rglob("*.md")])
JOB_PAGES = [ROOT / "docs" / f"{job}.md" for job in ("segment", "measure", "diagnose", "tag")]
# These demos take too long in full, so they use crops of their first images, and no score is compared.
SHORTENED_DEMOS = {"diagnose": 8, "tag": 5}


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def shell_lines(page, language="sh"):
    """The words of each command, except those that are indented in a loop."""
    lines = "".join(blocks(page, language)).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line[:1].isalpha()]


def commands(page, language="sh"):
    return [words[1:] for words in shell_lines(page, language) if words[0] == "regionmetric"]


def pages_with(find):
    return pytest.mark.parametrize(
        "page", [p for p in PAGES if find(p)], ids=lambda p: str(p.relative_to(ROOT))
    )


def write_examples(folder, job):
    """The files that the manual's commands name."""
    write_scenes(folder, "ab")
    (folder / "seeds").rename(folder / "strokes")
    (folder / "truth").rename(folder / "masks")
    if job == "diagnose":
        lines = ["image,label,fold,group"]
        for number in range(12):
            image = generate(number % 2 / 2, number, side=128)[0]
            Image.fromarray(image).save(folder / f"{number}.png")
            lines.append(f"{number}.png,{('benign', 'malignant')[number % 2]},{number // 6},p{number // 2}")
        (folder / "sheet.csv").write_text("\n".join(lines))


@pages_with(lambda page: blocks(page, "python"))
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.stem == "python":
        write_examples(tmp_path, "diagnose")
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)
    assert len(namespace) > 1


def write_demo_inputs(name, out):
    """Put a demo's input files where `regionmetric demo` does, without running it."""
    folder = Path(out, "work", "demo", name)
    folder.mkdir(parents=True)
    module = "segment.demo_micrographs" if name == "micrographs" else f"{name}.demo"
    resolve_name(f"regionmetric.pipeline.{module}:write_demo")(folder)
    if name == "micrographs":
        for number in range(3, 8):
            (folder / "images" / f"field-{number}.tif").unlink()
    if name in SHORTENED_DEMOS:
        header, *rows = (folder / "sheet.csv").read_text().splitlines()
        kept = SHORTENED_DEMOS[name]
        for path in folder.glob("*.png"):
            Image.open(path).crop((0, 0, 96, 96)).save(path)
        (folder / "sheet.csv").write_text("\n".join([header, *rows[:kept]]))
        (folder / "other-lab.csv").write_text("\n".join([header, rows[kept], rows[kept + 2]]))


@pytest.mark.parametrize("page", JOB_PAGES, ids=lambda page: page.stem)
def test_worked_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = ""
    for words in shell_lines(page):
        match words:
            case ["regionmetric", "demo", name, "-o", out]:
                write_demo_inputs(name, out)
            case ["cp", "-r", source, target]:
                shutil.copytree(source, target)
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case ["regionmetric", "paint", *_]:
                cli.parser().parse_args(words[1:])
            case _:
                printed += without_snakemake(*words[1:])
    for words in commands(page, "text"):
        cli.parser().parse_args(words)
    assert blocks(page, "output")
    for block in blocks(page, "output"):
        if page.stem in SHORTENED_DEMOS:
            assert block.split()[:4] in [line.split()[:4] for line in printed.splitlines()]
        else:
            assert block.strip() in printed


@pages_with(lambda page: page not in JOB_PAGES and commands(page))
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


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: str(p.relative_to(ROOT)))
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
