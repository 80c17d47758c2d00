"""A report's opening sentence agrees with its table."""

from types import SimpleNamespace

import pytest

from regionmetric.pipeline.study.certainty import Certainty, Difference
from regionmetric.report.findings import finding


@pytest.mark.parametrize(
    ("bounds", "counts", "groups", "words"),
    [
        ((0.01, 0.09), (46, 0, 4), 50, "a is ahead of b."),
        ((-0.03, 0.09), (46, 0, 4), 50, "a wins on more items than it loses against b."),
        ((-0.03, 0.09), (0, 44, 6), 50, "a loses on more items than it wins against b."),
        ((-0.03, 0.09), (5, 45, 0), 50, "a cannot be told from b."),
        ((-0.03, 0.09), (46, 0, 4), 5, "a cannot be told from b."),
        ((-0.03, 0.09), (), 50, "a cannot be told from b."),
    ],
)
def test_what_the_items_can_tell(bounds, counts, groups, words):
    comparison = SimpleNamespace(primary="iou", headline=lambda: {"a": {"iou": 0.97}, "b": {"iou": 0.94}})
    certainty = Certainty(50, groups, [Difference("a", "b", "iou", 0.03, *bounds, *counts)])
    text = finding(SimpleNamespace(comparison=comparison, certainty=certainty))
    assert text.startswith(f"a has the highest IoU, 0.970. On these items, {words}")
