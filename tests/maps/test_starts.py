"""Which of gama's starts goes on, and how many are tried."""

import numpy as np
import pytest

from dail.checkpoint import read_variables
from dail.compgraph import build_compgraph
from dail.core.episodes import Transitions
from dail.maps.alignment.trainer import MapTrainer, Start

COLLAPSED, SOUND = 0.0, 1.0  # the state map's gain


@pytest.mark.parametrize(
    ("starts", "tried", "kept"),
    [
        ([(0.4, COLLAPSED), (0.1, SOUND), (0.0, SOUND)], 2, SOUND),
        ([(0.4, COLLAPSED), (0.5, COLLAPSED), (0.9, SOUND), (0.1, SOUND), (0.0, SOUND)], 4, SOUND),
        ([(0.4, COLLAPSED)] * 9, 8, COLLAPSED),
    ],
)
def test_more_starts_follow_while_the_best_has_collapsed(starts, tried, kept, monkeypatch):
    shapes = {"state_dim": 3, "action_dim": 1, "goal_dim": 0, "type": "no_goal"}
    env, rng = {"expert": shapes, "learner": shapes}, np.random.default_rng(0)
    compgraph = build_compgraph({"maps": {"restarts": 2}}, env, "ddpg", True)
    data = Transitions(*(rng.random((50, size), np.float32) for size in (3, 1, 1, 3)))
    trainer, left = (
        MapTrainer(compgraph, "gama", data, data, 0.05, None, (data, data)),
        iter(starts),
    )
    state_map = trainer.nets.state_map

    def try_start(_):
        loss, gain = next(left)
        state_map.weights[-1].assign(0 * state_map.weights[-1])
        state_map.skip.assign(gain * np.eye(3, dtype=np.float32))
        return Start(loss, read_variables(trainer.nets), {})

    monkeypatch.setattr(trainer, "try_start", try_start)
    monkeypatch.setattr(trainer, "_descend", lambda *_: None)
    assert trainer.fit(rng) == [loss for loss, _ in starts[:tried]]
    assert state_map.skip.numpy()[0, 0] == kept
