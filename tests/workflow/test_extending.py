"""Methods and a stage, added to a copy of the source by the steps of docs/architecture.md."""

import re
import subprocess
import sys

from tests import rule_graph
from tests.workflow_runs import as_words, copy_source, regionmetric, table, three_jobs

FOR_DIAGNOSE = """
```py
# models/diagnose/methods/bayes.py
from sklearn.naive_bayes import GaussianNB


def train(x, y, names, seed):
    return GaussianNB().fit(x, y)
```
```py
# models/diagnose/methods/__init__.py, after METHODS = {
    "bayes": _line("bayes:train"),
```
"""


def follow(text, package):
    for name, place, code in re.findall(r"```py\n# ([\w./]+)(?:, (.*))?\n((?s:.*?))```", text):
        before = (package / name).read_text() if place else ""
        if place.startswith("after "):
            line = place.removeprefix("after ") + "\n"
            assert before.count(line) == 1
            (package / name).write_text(before.replace(line, line + code))
        else:
            (package / name).write_text(before + code)


def test_a_method_is_one_file_and_one_line_and_a_stage_four_steps(tmp_path):
    package, environment = copy_source(tmp_path)
    follow(rule_graph.PAGE.read_text() + FOR_DIAGNOSE, package)
    segment, diagnose, tag = three_jobs(tmp_path, ["lightness"], ["bayes"], ["prior"])
    regionmetric(*as_words(tag), env=environment)
    assert (tmp_path / "tag" / "count.txt").read_text() == "4"

    runs = [segment, diagnose]
    for config in (diagnose, tag):
        out = config["out"]
        runs.append(
            {"job": "predict", "model": f"{out}/model.h5", "input": config["input"], "out": out + "2"}
        )
    script = f"from tests.workflow_runs import in_process\nfor run in {runs!r}: in_process(run)"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    for out, method in (("segment", "lightness"), ("diagnose", "bayes"), ("tag", "prior")):
        assert {row["method"] for row in table(tmp_path / out / "metrics.tsv")} == {method}
    for out in ("segment", "diagnose2", "tag2"):
        assert {row["status"] for row in table(tmp_path / out / "items.tsv")} == {"done"}


def test_the_diagram_is_the_real_rule_graph():
    assert rule_graph.diagram() in rule_graph.PAGE.read_text(), "run python -m tests.rule_graph"


USE_THE_MODEL = """
import sys
from pathlib import Path

import numpy as np
import tifffile

import regionmetric as rm
from regionmetric.models.segment import slides
from tests.scenes import draw_scene, write_scenes
from tests.workflow.test_slides import write_pyramid
from tests.workflow_runs import in_process

folder = Path(sys.argv[1])
config = write_scenes(folder, "ab", methods=["nearest-mean"]) | {"segment.model": True}
assert not in_process(config | {"out": folder / "out"}).errors
photos, strokes, _ = zip(*map(draw_scene, range(2)))
rm.NearestMean().fit(photos, strokes).save(folder / "model.h5")
photo, _, truth = draw_scene(5, 300)
write_pyramid(folder / "slide.tif", photo)
slides.SIDE = 128
for number, model in enumerate((folder / "model.h5", folder / "out/model.h5")):
    out = folder / f"predicted{number}"
    predict = {"job": "predict", "model": model, "input": folder / "slide.tif", "out": out}
    assert not in_process(predict).errors
    assert len(list(out.glob("work/segment_window/records/*/*.h5"))) == 9
    mask = rm.load(model).predict(folder / "slide.tif").mask
    assert np.array_equal(mask, tifffile.imread(out / "masks/slide.tif"))
    assert ((mask == 1) == (truth > 0)).mean() > 0.99
"""


def test_a_model_is_one_file_and_one_line_and_serves_python_predict_and_slides(tmp_path):
    package, environment = copy_source(tmp_path)
    follow(rule_graph.PAGE.read_text().partition("## Adding a model")[2].partition("\n## ")[0], package)
    subprocess.run([sys.executable, "-c", USE_THE_MODEL, tmp_path], env=environment, check=True)
