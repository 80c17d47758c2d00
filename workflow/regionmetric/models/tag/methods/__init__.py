"""The tagging methods: a file each, and this table. They all take features that are scaled already.

function: `(training, queries, seed, **options) -> Ranking`. A saved model keeps the training bags, and calls
    it again.
model: has the classmethod `fit(training, settings, **options)`, and `predict(queries) -> Ranking`.
builds_on: "search", for the keywords `neighbours` and, of `predict`, `explain` and `located`;
    "ranks", to be scaled by rank.
"""

from functools import partial

from regionmetric.models.method import Method

_line = partial(Method, __name__)
_rb2c = partial(
    _line, model="rb2c:SuperBagRanker", reads=("bags.k1", "bags.k2", "bags.c"), builds_on=("search",)
)

METHODS = {
    "rb2c-plus": _rb2c(builds_on=("search", "ranks"), options={"metric": "correlated", "plus": True}),
    "cm-rb2c": _rb2c(options={"metric": "correlated"}),
    "m-rb2c": _rb2c(options={"metric": "class"}),
    "rb2c": _rb2c(reads=("bags.k1", "bags.k2"), options={"metric": "none"}),
    "pooled": _line("pooled:rank"),
    "citation-knn": _line("citation_knn:rank"),
    "mimlsvm": _line("mimlsvm:rank"),
    "mildml": _line("mildml:rank"),
    "c2b": _line("c2b:rank"),
    "s-c2b": _line("c2b:rank", options={"power": 2}),
    "m-c2b": _line("c2b:rank_learned"),
    "tagprop": _line("tagprop:rank"),
    "2pknn": _line("two_pass_knn:rank"),
}
