import numpy as np

from regionmetric.files.marks.seeds import Marks
from regionmetric.models.segment.region_marks import mark_regions, thin_out
from regionmetric.models.segment.rescaling import shrink_seeds

LABELS = np.repeat(np.arange(3), 20)[None]


def marked(**spans):
    seeds = np.zeros(LABELS.shape, np.uint8)
    for name, span in spans.items():
        seeds[0, span] = int(name[1:])
    return mark_regions(LABELS, Marks(seeds))


def test_a_grazed_region_is_no_example():
    marks = marked(c4=slice(0, 21), c9=slice(50, 60))
    assert marks.ids.tolist() == [4, 9]
    assert marks.seeded().tolist() == [[True, False], [False, False], [False, True]]


def test_a_class_that_wins_no_region_shares_one():
    assert marked(c1=slice(0, 10), c2=slice(12, 13)).seeded()[0].tolist() == [True, True]


def test_thin_strokes_and_touching_dots_survive_shrinking():
    seeds = np.zeros((100, 100), np.uint8)
    seeds[:, 11], seeds[50, 50], seeds[50, 51] = 1, 2, 3
    small = shrink_seeds(seeds, (10, 10))
    assert (small[:, 1] == 1).all()
    assert small[5, 5] == 3
    assert np.abs(np.argwhere(small == 2) - 5).sum() == 1


def test_thinning_keeps_the_lowest_ranks_and_all_of_a_small_class():
    examples = np.array([[1, 1, 1, 1, 0], [0, 0, 0, 0, 1]], bool).T
    regions, classes = thin_out(examples, 2, np.array([3, 0, 2, 1, 9]))
    assert (regions.tolist(), classes.tolist()) == ([1, 3, 4], [0, 0, 1])
