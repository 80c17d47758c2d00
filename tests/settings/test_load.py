import json
import re
from pkgutil import resolve_name

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from regionmetric.errors import InputError
from regionmetric.locations import ROOT
from regionmetric.pipeline.study.grid import grid
from regionmetric.settings import reference
from regionmetric.settings.load import check, fields, read_assignment, read_config
from regionmetric.settings.subset import pick, restore

CLEAN = "job: tag\nmethods: [rb2c, cm-rb2c]\nbags:\n  k1: 3\nnime.lambda: 0.001\n"
CONFIGS = [ROOT / "config" / "config.yaml", *sorted((ROOT / "config" / "benchmarks").glob("*.yaml"))]


def load(tmp_path, data):
    (tmp_path / "my.yaml").write_bytes(data)
    return check(read_config(tmp_path / "my.yaml"), "my.yaml")


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("bags:\n  k1", "bags.k1").encode(),
        CLEAN.replace("[rb2c, cm-rb2c]", "RB2C, CM-RB2C ").encode(),
        CLEAN.replace("0.001", "1e-3").replace("3\nn", "'3'\nn").encode() + b"cells:\nsweep:\n",
    ],
)
def test_a_config_as_people_save_it(tmp_path, data):
    assert load(tmp_path, data) == load(tmp_path, CLEAN.encode())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bags.k_1: 3", "unknown setting 'bags.k_1'; the nearest valid name is 'bags.k1'"),
        ("lambda: 3", "nearest valid name is 'nime.lambda'"),
        ("sweep:\n  bag.k1: [3]", "nearest valid name is 'sweep.bags.k1'"),
        ("nime.lambda: 0,5", "nime.lambda is '0,5'"),
        ("seed: -1", "seed is '-1'"),
        ("seed: 1\nseed: 2", "line 2.*seed"),
        ("bags.k1: 1\nbags:\n  k1: 2", "bags.k1"),
        ("bags:\n\tk1: 3", "not valid YAML.*line 2"),
        ('input: "C:\\data\\x"', "not valid YAML"),
        ("input: ${NO_SUCH_VARIABLE}/x", "NO_SUCH_VARIABLE.* is not set"),
        ("", "has none"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"my.yaml.*{cause}"):
        load(tmp_path, text.encode())


def test_text_settings_stay_as_typed(tmp_path):
    for label in ("007", "yes", "1.10", "2020-01-01"):
        assert load(tmp_path, f"diagnose.positive: {label}".encode()).diagnose.positive == label
        assert check(read_assignment(f"diagnose.positive={label}"), "").diagnose.positive == label


KEYS = st.sampled_from([key for key, _ in fields()] + ["bags", "sweep.seed", "sweep.bags.k1", "x"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=4
)


@given(
    st.binary(max_size=40) | st.dictionaries(KEYS, VALUES, max_size=3).map(lambda d: yaml.dump(d).encode())
)
def test_any_config_gives_settings_or_our_error(tmp_path, data):
    try:
        assert grid(load(tmp_path, data)).points
    except InputError as error:
        assert str(error).startswith((str(tmp_path), "my.yaml", "sweep"))


def test_a_stage_sees_only_the_settings_that_it_declares():
    settings = restore(pick(check({"bags.k1": 3, "nime.lambda": 0.2}, ""), "bags.k1", "nime"))
    assert (settings.bags.k1, settings.nime.lambda_) == (3, 0.2)
    for read in (lambda: settings.bags.k2, lambda: settings.seed, lambda: settings.kernels.bandwidth):
        with pytest.raises(AttributeError):
            read()


def test_methods_and_seeds_are_never_sweep_points():
    words = [
        "sweep.bags.k1=[3, 5, 3]",
        "sweep.bags.k2=[1, 2]",
        "sweep.methods=[rb2c, pooled]",
        "sweep.repeats=[1, 3]",
    ]
    tries = grid(check({k: v for word in words for k, v in read_assignment(word).items()} | {"seed": 4}, ""))
    assert [tuple(point.values()) for point in tries.points] == [(3, 1), (3, 2), (5, 1), (5, 2)]
    assert (tries.methods, tries.seeds) == (["rb2c", "pooled"], [4, 5, 6])
    assert (tries.settings(2, 1).bags.k1, tries.settings(2, 1).seed) == (5, 5)


@pytest.mark.parametrize(
    ("sweep", "cause"),
    [
        ({"input": ["a"]}, "cannot be swept"),
        ({"bags.k1": [0]}, "bags.k1 is 0"),
        ({"bags.k1": []}, "no values"),
    ],
)
def test_a_bad_sweep_is_refused(sweep, cause):
    with pytest.raises(InputError, match=cause):
        grid(check({f"sweep.{key}": values for key, values in sweep.items()}, ""))


def test_the_schema_and_the_key_reference_are_current():
    remedy = "run python -m regionmetric.settings.reference"
    assert reference.REFERENCE.read_text() == reference.reference(), remedy
    stored, made = (
        json.loads(text)["properties"] for text in (reference.SCHEMA.read_text(), reference.schema())
    )
    assert {k: v.get("default") for k, v in stored.items()} == {
        k: v.get("default") for k, v in made.items()
    }, remedy
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"bags": {"k_1": 3}}, json.loads(reference.SCHEMA.read_text()))


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_the_shipped_configs_are_valid(path, monkeypatch):
    for variable in {"REGIONMETRIC_DATA", *re.findall(r"\$\{(\w+)\}", path.read_text())}:
        monkeypatch.setenv(variable, "/data")
    settings = check(read_config(path), path.name)
    assert set(grid(settings).methods) <= set(
        resolve_name(f"regionmetric.models.{settings.job}.methods:METHODS")
    )
    jsonschema.validate(yaml.safe_load(path.read_text()), json.loads(reference.SCHEMA.read_text()))
