"""The job that trains a network: its cores, its progress and its checkpoint. A stand-in does the training."""

import io
import itertools
from dataclasses import replace
from functools import partial, wraps
from types import SimpleNamespace

import numpy as np
import pytest
from rich.console import Console

from regionmetric.command.cache import prune
from regionmetric.command.progress import Display
from regionmetric.command.rules import Rules, Stage
from regionmetric.learn.progress import TimedProgress
from regionmetric.models.segment.methods import METHODS
from regionmetric.models.segment.methods.pixel_models import ForestModel
from regionmetric.pipeline.planning import build
from regionmetric.pipeline.segment.stages import model as model_stage
from tests.scenes import write_scene, write_scenes
from tests.workflow_runs import in_process, planned


class Trainer:
    """Takes 100 steps of a second each, and notes the step at which each training began."""

    def __init__(self):
        self.first_steps = []
        self.at_step_50 = lambda: None

    def train(self, progress):
        kept = progress.resume()
        self.first_steps.append(int(kept["step"]) + 1 if kept else 1)
        for step in range(self.first_steps[-1], 101):
            progress.advance(step, 100, lambda step=step: {"step": np.array(step)})
            if step == 50:
                self.at_step_50()

    def interrupt(self, config):
        self.at_step_50 = partial(throw, KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt):
            in_process(config)
        self.at_step_50 = lambda: None


def throw(error):
    raise error


@pytest.fixture
def trainer(monkeypatch):
    trainer = Trainer()
    learn = ForestModel.learn

    @wraps(learn)
    def train_and_learn(model, examples):
        trainer.train(model.progress)
        return learn(model, examples)

    monkeypatch.setattr(ForestModel, "learn", train_and_learn)
    monkeypatch.setitem(METHODS, "pixel-forest", replace(METHODS["pixel-forest"], training_minutes=1))
    monkeypatch.setattr(
        model_stage, "TimedProgress", partial(TimedProgress, clock=itertools.count().__next__)
    )
    return trainer


@pytest.fixture
def config(tmp_path):
    settings = {"methods": ["pixel-forest"], "segment.model": True, "out": str(tmp_path / "out")}
    return write_scenes(tmp_path, "ab", **settings)


def leftovers(tmp_path):
    files = tmp_path.glob("out/work/segment_model/records/*/*")
    return sorted(path.suffix for path in files if path.suffix in (".checkpoint", ".progress"))


def test_an_interrupted_or_failed_training_carries_on_and_then_leaves_nothing(tmp_path, config, trainer):
    trainer.interrupt(config)
    trainer.at_step_50 = partial(throw, MemoryError)
    assert in_process(config).errors
    assert leftovers(tmp_path) == [".checkpoint"]
    trainer.at_step_50 = lambda: None
    assert not in_process(config).errors
    assert trainer.first_steps == [1, 42, 42]
    assert leftovers(tmp_path) == []


def test_a_changed_setting_or_input_starts_anew_and_prune_keeps_only_the_last_state(
    tmp_path, config, trainer
):
    trainer.interrupt(config)
    trainer.interrupt(config | {"seed": 5})
    write_scene(tmp_path, "a", seed=9)
    trainer.interrupt(config)
    assert leftovers(tmp_path).count(".checkpoint") == 3
    prune(tmp_path / "out")
    assert leftovers(tmp_path) == [".checkpoint", ".progress"]
    trainer.interrupt(config)
    assert trainer.first_steps == [1, 1, 1, 42]


def test_a_forced_training_starts_anew(tmp_path, config, trainer):
    trainer.interrupt(config)
    planned(config, forced={"segment_model"})
    assert leftovers(tmp_path) == []


def test_a_training_that_lacked_a_picture_by_accident_is_not_carried_on(config, trainer, monkeypatch):
    sample = ForestModel.sample
    calls = itertools.count()

    @wraps(sample)
    def fail_once(model, features, marks):
        return sample(model, features, marks) if next(calls) else throw(MemoryError)

    monkeypatch.setattr(ForestModel, "sample", fail_once)
    trainer.interrupt(config)
    trainer.interrupt(config)
    assert trainer.first_steps == [1, 1]


@pytest.mark.parametrize("terminal", [False, True])
def test_the_command_shows_the_steps_and_the_time_left(config, trainer, terminal):
    plan = planned(config)
    console = Console(file=io.StringIO(), force_terminal=terminal, color_system=None, width=100)
    display = Display(plan.work, plan.stale(), console, clock=itertools.count(step=6).__next__)

    def watch():
        for _ in range(8):
            display.update()
        raise KeyboardInterrupt

    trainer.at_step_50 = watch
    with display.bars, pytest.raises(KeyboardInterrupt):
        in_process(config)
    lines = [line for line in console.file.getvalue().splitlines() if line.startswith("training")]
    if terminal:
        assert lines[-1].split()[-2:] == ["50/100", "0:00:52"]
    else:
        assert lines == ["training: 50 of 100, 0:00:52 left"]


def model_rule(config, **workflow):
    rules = Rules.__new__(Rules)
    rules._workflow = SimpleNamespace(cores=12, **workflow)
    rules.schedule = build(config, "test").schedule()
    return Stage(rules, "segment_model", None, None)


@pytest.fixture
def outlined(config):
    return {"job": "segment", "input": config["input"], "objects": config["truth"], "out": config["out"]}


def test_only_a_training_gets_all_cores_and_its_minutes(config, outlined):
    batch = SimpleNamespace(batch="all")
    local = {"is_main_process": True, "non_local_exec": False}
    assert model_rule(config, **local).threads(batch) == 1
    assert model_rule(outlined, **local).threads(batch) == 12
    assert model_rule(outlined, is_main_process=True, non_local_exec=True).threads(batch) == 4
    assert model_rule(outlined, is_main_process=False, non_local_exec=False).threads(batch) == 4
    two_trainings = model_rule(outlined | {"sweep.segment.absolute": [False, True]})
    assert two_trainings.minutes()(batch, 1) == 10 + 2 * METHODS["objects"].training_minutes


def test_the_gpu_is_asked_for_training_and_is_no_part_of_the_model(outlined):
    batch = SimpleNamespace(batch="all")
    on_gpu = outlined | {"deep.device": "cuda"}
    assert [model_rule(config).gpus(batch) for config in (outlined, on_gpu)] == [0, 1]
    plan = build(on_gpu, "test")
    told = {batch.stage for batch in plan.batches if b"cuda" in batch.manifest(plan.work)}
    # The results list all settings of the run.
    assert told == {"segment_examples", "segment_model", "segment_results"}
