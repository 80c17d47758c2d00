from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest

from regionmetric.errors import InputError
from regionmetric.files import store


class Pair(NamedTuple):
    weights: np.ndarray
    lambda_: float


@dataclass(frozen=True)
class Whole:
    pairs: list[Pair]
    colours: dict[int, tuple[int, int, int]]
    kinds: tuple[str, ...]
    other: Pair | None = None
    added: list[str] = field(default_factory=list)


WHOLE = Whole([Pair(np.arange(3), 0.5)], {2: (1, 2, 3), 7: (4, 5, 6)}, ("dp", "hd"))


def test_a_typed_value_comes_back_with_its_types_whole_or_in_part(tmp_path):
    store.write(path := tmp_path / "a.h5", WHOLE, "model")
    back = store.load(path, "model", Whole)
    assert repr(back) == repr(WHOLE) and store.read(path, "model")["pairs"][0]["lambda"] == 0.5
    assert vars(store.load(path, "model", Whole, ["kinds", "colours/7"])) == {
        "colours": {7: (4, 5, 6)},
        "kinds": ("dp", "hd"),
    }


def test_a_later_field_takes_its_default_and_a_missing_or_misshapen_one_is_named(tmp_path):
    path, old = tmp_path / "a.h5", {"pairs": [], "colours": {}, "kinds": [], "retired": 1}
    store.write(path, old, "model")
    assert store.load(path, "model", Whole) == Whole([], {}, ())
    for wrong in (
        {"pairs": []},
        old | {"pairs": [{"lambda": 1}]},
        old | {"colours": {"1": [0]}},
        old | {"kinds": None},
    ):
        store.write(path, wrong, "model")
        with pytest.raises(InputError, match=r"a\.h5: not a complete model"):
            store.load(path, "model", Whole)
