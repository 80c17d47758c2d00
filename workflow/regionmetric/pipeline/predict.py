"""The plan for applying any saved model, or for adapting one."""

from collections.abc import Iterable, Mapping
from pkgutil import resolve_name
from typing import Any

from regionmetric.errors import InputError, warn
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.regions.networks import require_extra
from regionmetric.settings.load import check
from regionmetric.settings.run import Settings
from regionmetric.settings.subset import pick
from regionmetric.text import listed, word_key

MODEL_JOBS = {"predict": "plan_outputs_of", "adapt": "plan_adaptation"}
"""The jobs that start from a saved model, each with its function in the plan of the model's job."""


def plan_with_model(graph: Graph, settings: Settings, config: Mapping[str, Any], source: str) -> None:
    """Load and check the model, and have its job plan the outputs under the settings that it passes on.

    `config` holds the settings that the user gave, which come before the model's.
    """
    from regionmetric.models.loading import load

    if settings.model is None:
        raise InputError(f"{source}: `model` is not set; it names the model.h5 of an earlier run")
    if settings.sweep or settings.repeats > 1:
        raise InputError(f"{source}: {settings.job} applies one model, so it takes no `sweep` or `repeats`")
    if not settings.model.is_file():
        raise InputError(
            f"{settings.model}: no such file. A run saves its model as model.h5 in its output folder; "
            "segment does so only with --set segment.model=true"
        )
    model = load(settings.model)
    if settings.job == "adapt" and model.job != "diagnose":
        raise InputError(
            f"{settings.model}: this is a model of {model.job}; only one of diagnose can be adapted"
        )
    if model.job != "measure" and (settings.objects or settings.children or settings.whole_cells):
        raise InputError(
            f"{settings.model}: a model of {model.job} takes no objects, children or whole cells"
        )
    fixed = ("features", "methods", *model.fixed_settings)
    kept = pick(model.settings, "methods", *model.kept_settings)
    # The calibration that was set for training holds only for files that state none.
    kept["photos.trust_files"] = not {"photos.pixel_size", "photos.z_step"} & config.keys()
    settings = check(kept | dict(config), source)
    given = pick(settings, *fixed)
    for key, trained in pick(model.settings, *fixed).items():
        if given[key] != trained:
            raise InputError(
                f"{settings.model}: trained with {key} {trained!r}; {settings.job} cannot change that"
            )
    require_extra(settings.features)
    resolve_name(f"regionmetric.pipeline.{model.job}.plan:{MODEL_JOBS[settings.job]}")(graph, settings, model)


def warn_of_unknown_labels(settings: Settings, labels: Iterable[str], known: Iterable[str]) -> None:
    """`labels` are those of the new items, and `known` the model's."""
    keys = set(map(word_key, known))
    if unknown := sorted({label for label in labels if word_key(label) not in keys}):
        warn(f"{settings.input}: the model does not know {listed(unknown)}, which are not scored")
