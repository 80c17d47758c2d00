"""What the reports say of runs with failures, unlabelled rows and no truth."""

import html
import re

import numpy as np
from PIL import Image

from regionmetric.files.marks.legend import Legend, write_legend
from tests.generated_bags import make_bags, table_rows, write_rows
from tests.generated_cells import QUICK, cohort, write_cohort
from tests.scenes import write_scenes
from tests.workflow_runs import in_process, table


def report(config, out):
    """The run's page, and its text."""
    in_process(config | {"out": out})
    page = (out / "report.html").read_text()
    body = page.partition("<body>")[2].partition("<script")[0]
    return page, " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def test_segment_without_truth_and_with_a_damaged_photo(tmp_path):
    config = write_scenes(tmp_path, "abcd", methods=["nearest-seed"])
    config["sweep.superpixels.count"] = [40, 60]
    del config["truth"]
    (tmp_path / "photos/c.png").write_bytes(b"damaged")
    (tmp_path / "seeds/d.png").unlink()
    write_legend(tmp_path / "seeds", Legend({1: "disc", 2: "background"}, {1: (1, 200, 3)}))
    page, text = report(config, tmp_path / "out")
    assert (
        "Of 4 pictures, 2 were segmented, 1 was passed over for want of seeds and 1 was left out because of "
        "an error."
    ) in text
    assert "No score could choose among the values of superpixels.count" in text and "was chosen" not in text
    assert "Found: 2 objects in 2 pictures (disc: 2)." in text and "a 1 object" in text
    assert "Classes: disc background" in text and "background: #01c803" in page


def test_touching_true_objects_are_drawn_apart(tmp_path):
    config = write_scenes(tmp_path, "a", methods=["nearest-seed"]) | {"segment.truth": "instances"}
    disc = (np.array(Image.open(tmp_path / "truth/a.png")) > 0).astype(np.uint8)
    drawn = []
    for right_id in (1, 2):
        disc[:, 32:] *= right_id
        Image.fromarray(disc).save(tmp_path / "truth/a.png")
        page, _ = report(config, tmp_path / "out")
        drawn.append(re.search(r'src="([^"]*)" alt="The truth"', page)[1])
    assert drawn[0] != drawn[1]


def test_diagnose_with_a_failure_an_unlabelled_row_and_a_group_for_each(tmp_path):
    write_cohort(tmp_path, cohort(each=5, step=1.5))
    labels = ["benign"] * 5 + ["malignant"] * 4 + [""]
    rows = [["cells", "label", "group"]]
    rows += [[f"t{n:02}.csv", label, f"p{n}"] for n, label in enumerate(labels)]
    sheet = write_rows(tmp_path / "sheet.csv", rows)
    (tmp_path / "t04.csv").write_text("damaged")
    config = {"job": "diagnose", "input": sheet, "folds": 2, "methods": ["pooled"], **QUICK}
    page, text = report(config, tmp_path / "out")
    called = [row["status"] for row in table(tmp_path / "out/items.tsv")].count("done")
    assert f"Of 10 images (5 benign, 4 malignant, 1 unlabelled), {called} were called from the cells" in text
    assert "and 1 was left out because of an error." in text
    assert "8 items were scored" in text and "they belong to 8 groups" in text
    assert "Only 9 of" not in text and 'data-files="t03.csv"' in page

    _, text = report({"job": "predict", "model": tmp_path / "out/model.h5", "input": sheet}, tmp_path / "new")
    calls = [row["predicted"] for row in table(tmp_path / "new/items.tsv")]
    assert f"cells Calls: {calls.count('benign')} benign, {calls.count('malignant')} malignant" in text
    assert "and 1 failed." in text
    assert "cross-validation" not in text


def test_tag_with_unlabelled_bags_and_their_prediction(tmp_path):
    bags, y = make_bags(60)
    source = write_rows(tmp_path / "bags.csv", table_rows(bags, y & (np.arange(60) >= 40)[:, None]))
    page, text = report({"job": "tag", "input": source, "folds": 2}, tmp_path / "out")
    assert "Of 60 items (20 labelled), 60 were tagged." in text and "no groups were given" in text
    first = re.findall(r'data-id="b(\d+)"', page)[:20]
    assert sorted(map(int, first)) == list(range(41, 61))

    new = write_rows(tmp_path / "new.csv", table_rows(bags[:9], np.zeros((9, 4), bool)))
    _, text = report({"job": "predict", "model": tmp_path / "out/model.h5", "input": new}, tmp_path / "new")
    tags = [tag for row in table(tmp_path / "new/items.tsv") for tag in row["tags"].split("|")]
    for row in table(tmp_path / "new/labels.tsv"):
        assert (int(row["predicted"]), row["true"]) == (tags.count(row["label"]), "")
    assert "9 items tagged Tags: " in text and f"a on {tags.count('a')} item" in text
    assert "The worst" not in text and "Precision" not in text


def test_measure_with_a_damaged_image(tmp_path):
    write_scenes(tmp_path, "ab")
    (tmp_path / "photos/b.png").write_bytes(b"damaged")
    config = {"job": "measure", "input": tmp_path / "photos", "objects": tmp_path / "truth"}
    page, text = report(config, tmp_path / "out")
    assert "Of 2 images, 1 was measured and 1 was left out because of an error." in text
    assert 'data-files="a.png"' in page
