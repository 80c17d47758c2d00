import numpy as np

from regionmetric.regions.outlines import trace_outlines


def area(ring):
    x, y = np.array(ring).T
    return (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def test_a_hole_that_touches_the_shell_and_a_piece_at_a_corner():
    objects = np.array([[0, 4, 4, 0], [4, 0, 4, 0], [4, 4, 4, 0], [0, 0, 0, 4]])
    (shell, hole), (corner,) = trace_outlines(objects)[4]
    assert (area(shell), area(hole)) == (8, -1)
    assert corner == [[4, 3], [4, 4], [3, 4], [3, 3], [4, 3]]


def test_rings_are_simple_and_enclose_the_pixels():
    objects = np.random.default_rng(0).choice(3, (30, 40), p=[0.15, 0.7, 0.15])
    for number, polygons in trace_outlines(objects).items():
        rings = [ring for polygon in polygons for ring in polygon]
        assert all(len(set(map(tuple, ring))) == len(ring) - 1 for ring in rings)
        assert sum(map(area, rings)) == (objects == number).sum()
