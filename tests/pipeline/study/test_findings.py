"""A report's opening sentence agrees with its table."""

from types import SimpleNamespace

import pytest

from regionmetric.pipeline.study.certainty import Certainty, Difference
from regionmetric.report.findings import finding


@pytest.mark.parametrize(
    ("bounds", "counts", "groups", "words"),
    [
        (
            (0.01, 0.09),
            (46, 0, 4),
            50,
            "46 of 50 items but lower on 4 (95% interval of the difference 0.010 to 0.090).",
        ),
        (
            (-0.03, 0.09),
            (11, 0, 0),
            50,
            "11 of 11 items, which is unlikely by chance (sign test, p < 0.001).",
        ),
        (
            (-0.03, 0.09),
            (1, 40, 9),
            50,
            "but lower on 9, which is unlikely by chance (sign test, p = 0.021).",
        ),
        ((-0.03, 0.09), (5, 45, 0), 50, "higher on 5 of 50 items, which could be chance."),
        ((-0.03, 0.09), (46, 0, 4), 5, "higher on 46 of 50 items but lower on 4, which could be chance."),
        ((-0.03, 0.09), (), 50, "than b, which could be chance."),
        ((None, None), (1, 0, 0), 1, "on 1 of 1 item; one item or group gives no interval."),
    ],
)
def test_what_the_items_can_tell(bounds, counts, groups, words):
    comparison = SimpleNamespace(primary="iou", headline=lambda: {"a": {"iou": 0.97}, "b": {"iou": 0.94}})
    certainty = Certainty(50, groups, [Difference("a", "b", "iou", 0.03, *bounds, *counts)])
    text = finding(SimpleNamespace(comparison=comparison, certainty=certainty))
    assert text.startswith("a has the highest IoU, 0.970. a scores 0.030 higher than b")
    assert text.endswith(words)
