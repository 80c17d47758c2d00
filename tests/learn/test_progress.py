"""A trainer's progress and checkpoints, on a clock that the tests set."""

import numpy as np
import pytest

from regionmetric.learn.progress import Checkpoint, Progress, TimedProgress


class Trainer:
    """Each step takes a second, but for the first, which takes a minute."""

    def __init__(self):
        self.now = 0.0
        self.states_asked = 0

    def train(self, progress, total, stop=None):
        kept = progress.resume()
        first = int(kept["step"]) + 1 if kept else 1
        for step in range(first, (stop or total) + 1):
            self.now += 60 if step == first else 1
            progress.advance(step, total, lambda step=step: self.state(step))

    def state(self, step):
        self.states_asked += 1
        return {"step": np.array(step)}

    def clock(self):
        return self.now


def test_a_plain_progress_is_silent_and_keeps_nothing(capsys):
    trainer = Trainer()
    trainer.train(Progress(), 100)
    assert trainer.states_asked == 0
    assert capsys.readouterr() == ("", "")


def test_lines_are_sparse_and_the_time_left_ignores_a_slow_first_step(capsys):
    trainer = Trainer()
    progress = TimedProgress(clock=trainer.clock)
    trainer.train(progress, 5)
    assert capsys.readouterr().err == ""
    trainer.train(progress, 70)
    assert capsys.readouterr().err.splitlines() == [
        "training: step 6 of 70, 0:01:04 left",
        "training: step 36 of 70, 0:00:34 left",
        "training: step 66 of 70, 0:00:04 left",
    ]
    assert trainer.states_asked == 0


def test_a_stopped_training_carries_on_from_its_last_checkpoint(tmp_path):
    checkpoint = Checkpoint(tmp_path / "state")
    trainer = Trainer()
    trainer.train(TimedProgress(checkpoint, clock=trainer.clock), 100, stop=50)
    assert trainer.states_asked == 2
    reports = []
    trainer.train(TimedProgress(checkpoint, lambda *report: reports.append(report), trainer.clock), 100)
    assert reports[0] == (43, 100, 57)
    assert reports[-1] == (100, 100, 0)


def test_a_state_comes_back_with_its_names_types_and_shapes(tmp_path):
    state = {
        "down.0.weight": np.arange(24, dtype=np.float32).reshape(2, 3, 4).T,
        "down.0": np.ones(3, np.float16),
        "step": np.int64(7),
        "generator": np.array([2**64 - 1], np.uint64),
        "unused": np.zeros((0, 2), bool),
        "counts": np.zeros(1_000_000, np.int64),
    }
    Checkpoint(tmp_path / "state").write(state)
    kept = Checkpoint(tmp_path / "state").read()
    assert list(kept) == list(state)
    for name, array in state.items():
        np.testing.assert_array_equal(kept[name], array, strict=True)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-100], lambda data: data.replace(b"\x07" * 8, b"\x08" * 8, 1)],
)
def test_a_damaged_checkpoint_is_ignored(tmp_path, damage):
    checkpoint = Checkpoint(tmp_path / "state")
    checkpoint.write({"weights": np.full(100, 7, np.uint8)})
    checkpoint.path.write_bytes(damage(checkpoint.path.read_bytes()))
    assert TimedProgress(checkpoint).resume() is None
