"""The tagger in Python, beside the command."""

from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import regionmetric as rm
from regionmetric.errors import InputWarning
from regionmetric.files import store
from regionmetric.files.marks.legend import read_legend
from tests.scenes import read_seeds
from tests.workflow_runs import in_process, table

COLOURS = {"grass": (60, 150, 60), "cow": (140, 80, 40), "天空": (90, 150, 230)}
NAMES = list(COLOURS)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The command and Python on 25 photos, of which the last has no tags. Photo 6 is a copy of photo 0."""
    folder = tmp_path_factory.mktemp("tagger")
    random = np.random.default_rng(0)
    (folder / "photos").mkdir()
    (folder / "truth").mkdir()
    photos, truths = [], []
    for number in range(25):
        truth = np.ones((60, 80), np.uint8)
        truth[:20] = 3 if number % 3 else 1
        left = random.integers(40)
        truth[28:52, left : left + 36] = 2 if number % 2 == 0 else 1
        truths.append(truth)
        photos.append(random.normal(np.array([*COLOURS.values()])[truth - 1], 6).astype(np.uint8))
    photos[6], truths[6] = photos[0], truths[0]
    for number in range(25):
        Image.fromarray(photos[number]).save(folder / f"photos/{number}.png")
        Image.fromarray(truths[number]).save(folder / f"truth/{number}.png")
    tags = [[NAMES[key - 1] for key in np.unique(truth)] for truth in truths[:24]] + [[]]
    groups = [f"farm {number // 4}" if number > 11 else "" for number in range(25)]
    rows = [f"photos/{number}.png,{'|'.join(tags[number])},{groups[number]}" for number in range(25)]
    (folder / "sheet.csv").write_text("\n".join(["image,labels,group", *rows]))
    (folder / "classes.csv").write_text("value,label\n1,grass\n2,cow\n3,天空")
    config = {"job": "tag", "input": folder / "sheet.csv", "truth": folder / "truth", "folds": 2, "seed": 3}
    assert not in_process(config | {"tag.share_photos": False, "out": folder / "out"}).errors
    with pytest.warns(InputWarning, match="without a tag are not learned from: numbers 24"):
        model = rm.Tagger(seed=3).fit([folder / f"photos/{number}.png" for number in range(25)], tags, groups)
    return SimpleNamespace(
        folder=folder, out=folder / "out", photos=photos, truths=truths, tags=tags, model=model
    )


def test_masks_from_tags_alone(study):
    out = study.out
    assert np.mean([float(row["mask_iou"]) for row in table(out / "labels.tsv")]) > 0.65
    legend = read_legend(out / "masks")
    labels = read_seeds(out / "masks/24.png", (60, 80), need_two=False).labels
    assert {legend.names[key] for key in np.unique(labels)} == {"grass", "cow"}
    assert np.mean([float(row["support"]) for row in table(out / "explanations.tsv")]) > 0.8
    assert not store.read(out / "model.h5", "model")["weights"]["thumbnails"]["picture"]["content"]
    assert "image/jpeg" not in (out / "report.html").read_text()


def test_python_and_the_command_learn_the_same_model(study):
    rows = [row for row in table(study.out / "predictions.tsv") if row["id"] == "24"]
    for model in study.model, rm.load(study.out / "model.h5"):
        result = model.predict(study.photos[24])
        assert result.scores == pytest.approx({row["label"]: float(row["score"]) for row in rows}, abs=1e-5)
        assert (
            set(result.tags) == {row["label"] for row in rows if row["predicted"] == "1"} == {"grass", "cow"}
        )
        assert np.array_equal(result.mask, Image.open(study.out / "masks/24.png"))
        assert model.labels[result.mask[0, 0] - 1] == "grass"
        assert result.warnings == ()


def test_the_command_predicts_with_a_model_from_python(study, tmp_path):
    study.model.save(tmp_path / "model.h5")
    new = tmp_path / "new"
    config = {"job": "predict", "model": tmp_path / "model.h5", "input": study.folder / "photos", "out": new}
    assert not in_process(config | {"truth": study.folder / "truth"}).errors
    assert (new / "masks/24.png").read_bytes() == (study.out / "masks/24.png").read_bytes()
    # Only the photo without labels is new to the model, so only its tags are scored.
    assert {row["label"] for row in table(new / "labels.tsv") if row["mask_iou"]} == {"grass", "cow"}
    masks = np.array([Image.open(new / f"masks/{number}.png") for number in range(25)])
    names = read_legend(new / "masks").names
    pairs = [(masks == key, np.array(study.truths) == NAMES.index(name) + 1) for key, name in names.items()]
    assert np.mean([(mask & true).sum() / (mask | true).sum() for mask, true in pairs]) > 0.65


def test_any_number_type_gives_the_same_tags_and_a_stack_a_warning(study):
    photo = study.photos[24]
    expected = study.model.predict(photo)
    for array in photo / 255, photo.astype(np.int64), photo.astype(np.uint16) * 257:
        assert study.model.predict(array).scores == pytest.approx(expected.scores)
    result = study.model.predict(rm.Picture.from_array(np.stack([photo // 2, photo]), "ZYXC"))
    assert result.scores == expected.scores
    assert [warning.kind for warning in result.warnings] == ["projection"]
    with pytest.raises(rm.InputError, match="trained on the channels red, green, blue"):
        study.model.predict(photo[..., :2])


def test_a_result_draws_its_mask_and_names_its_tags(study):
    result = study.model.predict(study.photos[24])
    axes = result.plot(Figure().subplots())
    assert axes.images[0].get_array().shape == (60, 80, 3)
    assert [text.get_text().split()[0] for text in axes.get_legend().get_texts()] == result.tags


def test_a_rival_keeps_the_white_of_its_training_pictures(study, tmp_path):
    photos = [photo.astype(np.uint16) * 16 for photo in study.photos[:6]]
    rm.Tagger("pooled").fit(photos, ["|".join(tags) for tags in study.tags[:6]]).save(tmp_path / "model.h5")
    model = rm.load(tmp_path / "model.h5")
    assert (model.method, model.spec.white) == ("pooled", 4095)
    assert set(model.predict(photos[0]).tags) == {"grass", "cow"}
    assert model.predict(photos[0] // 16).picture.rgb().max() < 16


@pytest.mark.parametrize(
    ("tags", "groups", "message"),
    [
        (["a"], None, "2 images, but tags for 1"),
        (["a", "b"], [1], "2 images, so groups must be a list of 2"),
        ([[0, 1], [1, 0]], None, "the tags of image 0 must be names"),
        ([[], ""], None, "no image has a tag"),
        (["a", "A"], None, "the only label is 'a'"),
    ],
)
def test_bad_tags_are_refused(tags, groups, message):
    with pytest.raises(rm.InputError, match=message):
        rm.Tagger().fit(np.zeros((2, 8, 8, 3), np.uint8), tags, groups)


def test_missing_groups_of_any_number_type_are_no_group(study):
    groups = np.full(6, np.nan, np.float32)
    model = rm.Tagger("pooled").fit(study.photos[:6], study.tags[:6], groups)
    assert len(set(model.weights.ranker.learner.groups)) == 6
    record = model.to_record()
    record["weights"]["ranker"]["method"] = "rb3c"
    with pytest.raises(rm.InputError, match="model: its method 'rb3c' is unknown; upgrade"):
        rm.Tagger.from_record(record, "model")


def test_an_unknown_method_and_an_unfitted_model_are_refused():
    with pytest.raises(rm.InputError, match="no method 'rb3c'"):
        rm.Tagger("rb3c")
    with pytest.raises(rm.InputError, match="call fit first"):
        rm.Tagger().predict(np.zeros((8, 8)))
