import json

import numpy as np
import pytest

from dail.config import TrainSettings
from dail.controllers.behaviours import Uniform
from dail.core.episodes import Episode
from dail.core.specs import Spec
from dail.datasets import minari
from dail.envs.making import Recipe
from dail.rl.opposd.agent import Offline
from dail.sampling.sampler import Sampler

STATES, DISCOUNT, RIGHT = 5, 0.9, 0.7


def test_the_ratio_and_the_return_on_a_chain():
    """Recorded by a fair coin; the policy goes right with probability 0.7; the far end pays."""
    rng, episodes = np.random.default_rng(0), []
    for _ in range(1500):
        moves, places = rng.integers(2, size=(30, 1)).astype("f"), [0]
        for move in moves[:, 0]:
            places.append(int(np.clip(places[-1] + 2 * move - 1, 0, STATES - 1)))
        states = np.eye(STATES, dtype="f")[places]
        episodes.append(Episode(states, moves, moves, states[:-1, -1]))
    step = RIGHT * np.eye(STATES, k=1) + (1 - RIGHT) * np.eye(STATES, k=-1)
    step += np.diag(1 - step.sum(axis=1))
    visits = np.linalg.solve(np.eye(STATES) - DISCOUNT * step.T, np.eye(STATES)[0])
    recorded = np.concatenate([each.states[:-1] for each in episodes]).mean(axis=0)

    spec = Spec((STATES,), 0, np.array(0), np.array(1), 30, choices=2)
    offline = Offline(spec, episodes, TrainSettings(opposd={"discount": DISCOUNT, "updates": 3000}))
    head = offline.nets.policy
    head.net.weights[-1].assign(0 * head.net.weights[-1])
    head.net.biases[-1].assign(np.log([1 - RIGHT, RIGHT]).astype("f"))
    assert offline.estimate_return(head.export()) == pytest.approx(visits[-1], rel=0.1)
    ratio = offline.nets.ratio(np.eye(STATES, dtype="f"))
    np.testing.assert_allclose(ratio, (1 - DISCOUNT) * visits / recorded, rtol=0.1)


@pytest.mark.parametrize("trunk", ["--net.no-shared-trunk", "--net.shared-trunk"])
@pytest.mark.slow
def test_it_beats_the_recorder_on_cartpole(dail, tmp_path, trunk):
    sampler, data = Sampler.of(Recipe("CartPole-v1")), tmp_path / "data"
    episodes = sampler.episodes(Uniform(1, 2), 300, np.random.default_rng(0))
    data.mkdir()
    minari.write(data, "random", sampler.robot.env, sampler.spec, episodes)
    options = [trunk, "--recordings", data, "--episodes", 20]
    dail("train", "CartPole-v1", "--algo", "opposd", *options, "--out", tmp_path / "run")
    recorder = json.loads(dail("inspect", data, "--json"))["mean_return"]
    row = json.loads(dail("evaluate", tmp_path / "run", "--episodes", 20, "--json"))
    # A shared trunk also serves the value and the ratio, and gets only about nine times as far.
    assert row["mean_return"] > (5 if trunk == "--net.shared-trunk" else 10) * recorder
    estimate = json.loads(dail("evaluate", tmp_path / "run", "--recordings", data, "--json"))
    assert estimate["recorded_return"] < estimate["estimated_return"]
