"""Conditions, their units and their intervals."""

import pytest
from scipy import stats

from regionmetric.files.tables.sheets import SheetRow
from regionmetric.pipeline.measure.arguments import Experiment, Item
from regionmetric.pipeline.measure.conditions import compare_conditions
from regionmetric.pipeline.measure.experiment import plan_experiment
from regionmetric.settings.measure import MeasureSettings


def rows_of(ids, **columns):
    cells = [{name: values[place] for name, values in columns.items()} for place in range(len(ids))]
    return [
        SheetRow(name, None, (), row.get("group"), None, None, place, columns=row, group_columns=("group",))
        for place, (name, row) in enumerate(zip(ids, cells, strict=True))
    ]


def compared(images):
    """Each image is its condition, its unit, its count and its value."""
    items = [Item(str(n), {"drug": drug}, unit) for n, (drug, unit, _, _) in enumerate(images)]
    summaries = {str(n): {"count": count, "frames": 1, "x": x} for n, (_, _, count, x) in enumerate(images)}
    return compare_conditions(Experiment(items, ["drug"], "group", ["no"]), summaries, ["x"])


def test_conditions_are_the_repeating_columns_that_name_no_repeat():
    rows = rows_of(
        "abcd", drug=["x", "X", "DMSO", "dmso"], Replicate="1212", group="ppqq", lab="llll", t="1234"
    )
    experiment = plan_experiment(rows, MeasureSettings())
    assert (experiment.by, experiment.control, experiment.unit_kind) == (["drug"], ["dmso"], "group")
    assert [item.columns["drug"] for item in experiment.items] == ["x", "x", "dmso", "dmso"]


def test_the_sites_of_a_well_are_one_unit():
    rows = rows_of(["p_A01_s1", "p_A01_s2", "p_B01_s1", "p_B01_s2"])
    experiment = plan_experiment(rows, MeasureSettings(pattern="p_{well}_s{site}"))
    assert experiment.by == ["well"]
    assert [item.unit for item in experiment.items] == ["A01", "A01", "B01", "B01"]


@pytest.mark.parametrize(("units", "test"), [("def", stats.ttest_ind), ("abc", stats.ttest_rel)])
def test_differences_have_the_intervals_of_scipy(units, test):
    control, treated = [1.0, 2.0, 4.0], [3.0, 9.0, 7.5]
    images = [("yes", unit, 10, x) for unit, x in zip(units, treated, strict=True)]
    images += [("no", unit, 10, x) for unit, x in zip("abc", control, strict=True)]
    first, second = compared(images)
    options = {"equal_var": False} if test is stats.ttest_ind else {}
    expected = test(treated, control, **options).confidence_interval()
    assert (second.difference_low, second.difference_high) == pytest.approx(tuple(expected))
    assert (first.low, first.high) == pytest.approx(
        tuple(stats.ttest_1samp(control, 0).confidence_interval())
    )


def test_many_images_of_one_unit_give_no_interval():
    first, second = compared(
        [("no", "a", 30, 0.1), ("no", "a", 10, 0.5), ("yes", "b", 5, 0.6), ("yes", "c", 5, 0.8)]
    )
    assert (first.mean, first.low) == (pytest.approx(0.2), None)
    assert (second.difference, second.difference_low) == (pytest.approx(0.5), None)


@pytest.mark.parametrize(("column", "kind"), [("Well ID", "well"), ("Replicate No.", "replicate")])
def test_the_fields_of_one_sample_are_one_unit(column, kind):
    rows = rows_of("abcdef", drug="xxxyyy", **{column: "112344"})
    experiment = plan_experiment(rows, MeasureSettings())
    assert (experiment.by, experiment.unit_kind) == (["drug"], kind)
    assert len({item.unit for item in experiment.items}) == 4
