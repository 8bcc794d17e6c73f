"""Which of gama's starts goes on, and how it finds the ratio of the two robots' steps."""

import numpy as np
import pytest

from dail.checkpoint import read_variables
from dail.compgraph import build_compgraph
from dail.core.episodes import Transitions
from dail.maps.alignment.timing import best_ratio
from dail.maps.alignment.trainer import MapTrainer, Start


def test_the_start_with_the_lowest_held_out_loss_goes_on(monkeypatch):
    shapes = {"state_dim": 3, "action_dim": 1, "goal_dim": 0, "type": "no_goal"}
    env, rng = {"expert": shapes, "learner": shapes}, np.random.default_rng(0)
    compgraph = build_compgraph({"maps": {"restarts": 3}}, env, "ddpg", True)
    data = Transitions(*(rng.random((50, size), np.float32) for size in (3, 1, 1, 3)))
    trainer = MapTrainer(compgraph, "gama", data, data, 0.05, None, (data, data))
    losses, skip = iter([0.5, 0.25, 0.75]), trainer.nets.state_map.skip

    def try_start(_):
        skip.assign(np.full((3, 3), loss := next(losses), np.float32))
        return Start(loss, read_variables(trainer.nets), {})

    monkeypatch.setattr(trainer, "try_start", try_start)
    monkeypatch.setattr(trainer, "_descend", lambda *_: None)
    assert trainer.fit(rng) == [0.5, 0.25, 0.75]
    assert skip.numpy()[0, 0] == 0.25


@pytest.mark.parametrize("ratio", [0.4, 1, 2.5])
def test_the_columns_that_agree_decide_the_time_ratio(ratio):
    theirs, unrelated = np.random.default_rng(0).standard_normal((2, 200, 5))
    ours = np.c_[ratio * theirs[:, :2], 9 * unrelated[:, 2:]]
    assert best_ratio(ours, theirs) == pytest.approx(ratio, rel=0.06)
