"""Further figures of a tag run on msrc with `--truth`: `python -m tests.benchmarks.tag_masks OUT [flip]`.

With `flip`, 5% of the labels are changed, half removed and half added, and the job runs again in OUT.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from regionmetric import load
from regionmetric.files.marks.legend import read_legend
from regionmetric.files.tables.sheets import read_sheet
from regionmetric.picture.resize import resample
from regionmetric.pipeline.tag.explanation import read_numbers
from regionmetric.pipeline.tag.scores import mask_ious
from regionmetric.pipeline.tag.stages.draw import overlaps
from tests.benchmarks.timing import data_folder
from tests.workflow_runs import regionmetric, table


def figures(out, rows):
    ids = {name: key for key, name in read_legend(out / "masks").names.items()}
    own = np.zeros(256, np.uint8)
    for row in table_of_classes():
        own[int(row[0])] = ids[row[1]]
    truths = {r.id: own[np.array(Image.open(data_folder() / f"msrc/truth/{r.id}.png"))] for r in rows}
    counts = [overlaps(np.array(Image.open(out / f"masks/{k}.png")), t, len(ids)) for k, t in truths.items()]
    untuned = mask_ious(sum(one for place, one in enumerate(counts) if place % 3))
    print(f"mask IoU without every third image: {np.mean([one for one in untuned if one is not None]):.3f}")

    weights = load(out / "model.h5").weights
    places = {name: place for place, name in enumerate(weights.catalogue.ids)}
    hits = {}
    for row in table(out / "explanations.tsv"):
        regions = read_numbers(weights.thumbnails[places[row["id"]]].regions)
        under = resample(truths[row["id"]], regions.shape)[regions == int(row["region"])]
        hits.setdefault((row["id"], row["label"]), np.bincount(under).argmax() == ids[row["label"]])
    print(f"a tag's first region lies mostly on its object: {np.mean([*hits.values()]):.2f}")

    labels = {row.id: row.labels for row in rows}
    tags = [(float(r["score"]), r["label"] in labels[r["id"]]) for r in table(out / "predictions.tsv")]
    for middle in (0.2, 0.5, 0.8):
        print(
            f"right at {middle} +- 0.1: "
            f"{np.mean([right for score, right in tags if abs(score - middle) < 0.1]):.2f}"
        )


def table_of_classes():
    return [line.split(",") for line in (data_folder() / "msrc/classes.csv").read_text().split()[1:]]


def flip(out, rows):
    random, names = np.random.default_rng(0), [name for _, name in table_of_classes()]
    labels, flipped = {row.id: set(row.labels) for row in rows}, set()
    count = round(0.05 * sum(map(len, labels.values())))
    while len(flipped) < count:
        name, adding = rows[random.integers(len(rows))].id, len(flipped) % 2
        label = str(random.choice(sorted(set(names) - labels[name] if adding else labels[name])))
        if (name, label) not in flipped and (adding or len(labels[name]) > 1):
            labels[name] ^= {label}
            flipped.add((name, label))
    lines = [f"{row.image},{'|'.join(sorted(labels[row.id]))},{row.fold}" for row in rows]
    (sheet := out.with_suffix(".csv")).write_text("\n".join(["image,labels,fold", *lines]))
    regionmetric("tag", sheet, "-o", out, timeout=None)
    listed = [(row["id"], row["label"]) in flipped for row in table(out / "suspects.tsv")]
    print(
        f"{count} flipped; among the first {count} suspects: {sum(listed[:count])}; among all "
        f"{len(listed)}: {sum(listed)}"
    )


if __name__ == "__main__":
    (flip if sys.argv[2:] else figures)(
        Path(sys.argv[1]), read_sheet(data_folder() / "msrc/sheet.csv", "tag")
    )
