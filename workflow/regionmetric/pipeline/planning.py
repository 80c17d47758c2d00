"""From a config to the plan of a run. Planning reads the inputs and the cache, and changes neither."""

import atexit
import gc
import shutil
import tempfile
import time
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from regionmetric.errors import InputError, InputWarning
from regionmetric.files.digests import digest, file_digest
from regionmetric.models.method import check_features, check_method
from regionmetric.pipeline.engine import unchanged
from regionmetric.pipeline.engine.code import code_of, whole_package
from regionmetric.pipeline.engine.graph import Graph
from regionmetric.pipeline.engine.locks import hold
from regionmetric.pipeline.engine.plan import Plan
from regionmetric.pipeline.engine.work import Work, read_sealed, sealed
from regionmetric.pipeline.predict import MODEL_JOBS, plan_with_model
from regionmetric.pipeline.study.grid import grid
from regionmetric.regions.networks import require_extra
from regionmetric.settings.load import NETWORK_KEYS, PATH_KEYS, check, dump
from regionmetric.settings.run import Settings


def open_folder(config: Mapping[str, Any], source: str) -> Work:
    """Claim and lock the output folder of `config`."""
    settings = check(config, source)
    work = Work(settings.out.absolute())
    if work.out in given_paths(settings).values():
        raise InputError(f"{work.out}: the outputs would be taken for inputs; choose another output folder")
    model = settings.model if settings.job == "adapt" else None
    if model and work.out.resolve() in (model.parent.resolve(), model.resolve().parent):
        raise InputError(f"{work.out}: this folder holds the model to adapt; choose another output folder")
    hold(work)
    return work


def prepare(config: Mapping[str, Any], source: str, forced: Collection[str] = ()) -> Plan:
    """Lock the folder, plan the run and write the plan down. `forced` stages are computed again."""
    open_folder(config, source)
    started, settings = time.time_ns(), check(config, source)
    plan = build(config, source, keep_demo=True)
    cache = plan.write(forced)
    networks = [Path(name) for key in NETWORK_KEYS if Path(name := dump(settings)[key]).is_absolute()]
    given = [*given_paths(settings).values(), *networks]
    unchanged.remember(plan, stamp(config, source), given, cache, started)
    return plan


def stamp(config: Mapping[str, Any], source: str) -> str:
    """A digest of all that a plan depends on but the input files."""
    return digest(repr([dump(check(config, source)), sorted(config), whole_package()]))


def given_paths(settings: Settings) -> dict[str, Path]:
    """The files and folders that the settings name as inputs, by key."""
    return {key: Path(path) for key in PATH_KEYS if key != "out" and (path := dump(settings)[key])}


def build(config: Mapping[str, Any], source: str, keep_demo: bool = False) -> Plan:
    """Read and check the inputs that `config` names, and compare the work that they need with the cache."""
    settings = check(config, source)
    work = Work(settings.out.absolute())
    explicit = {**config, **{k: dump(settings)[k] for k in (*PATH_KEYS, *NETWORK_KEYS) if config.get(k)}}
    if settings.demo:
        settings = check(_demo(settings.job, settings.demo, work, keep_demo) | dict(config), source)
    if settings.input is None:
        raise InputError(f"{source}: `input` is not set; it names the images, the sheet or the bags")
    graph = Graph(read_sealed(work.root / "memory.json"))
    # Nothing here makes garbage, and collecting would take a third of the time for many thousands of items.
    gc.disable()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = lambda message, *_, **__: graph.warnings.append(str(message))
            if settings.job in MODEL_JOBS:
                plan_with_model(graph, settings, config, source)
            else:
                _check_choices(settings.job, settings, source)
                resolve_name(f"regionmetric.pipeline.{settings.job}.plan:plan")(graph, settings)
        return Plan(graph, work, {key: value for key, value in explicit.items() if key != "out"})
    finally:
        gc.enable()


def _check_choices(job: str, settings: Settings, source: str) -> None:
    known = list(resolve_name(f"regionmetric.models.{job}.methods:METHODS"))
    for method in grid(settings).methods:
        check_method(job, known, method, source)
    for features in settings.sweep.get("features", [settings.features]):
        check_features(job, features, source)
        require_extra(features)


def _demo(job: str, which: bool | str, work: Work, keep: bool) -> dict[str, Any]:
    """The dotted settings that run the demo of `job`; its `write_demo(folder)` makes the files.

    Without `keep`, files that the output folder lacks are made elsewhere, and last only as the process does.
    """
    if job in MODEL_JOBS:
        raise InputError(f"{job} has no demo; run the diagnose demo, and give its model.h5 to {job}")
    module, folder = f"regionmetric.pipeline.{job}.demo", work.root / "demo" / job
    if isinstance(which, str):
        if job != "segment":
            raise InputError(f"the demo {which!r} is one of segment, not of {job}")
        module, folder = f"{module}_{which}", folder.with_name(which)

    def stamp() -> list[str]:
        return [code_of(module).fingerprint, str(folder), *map(file_digest, sorted(folder.rglob("*.*")))]

    made = read_sealed(folder.with_suffix(".json"))
    if made and made["stamp"] == stamp():
        return made["settings"]
    if not keep:
        atexit.register(shutil.rmtree, folder := Path(tempfile.mkdtemp()))
    folder.mkdir(parents=True, exist_ok=True)
    settings = resolve_name(f"{module}:write_demo")(folder)
    if keep:
        work.write(folder.with_suffix(".json"), sealed({"stamp": stamp(), "settings": settings}))
    return settings
