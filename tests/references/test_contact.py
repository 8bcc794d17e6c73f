"""`replay` in long contact: it follows the object's state, and backs out of a jam."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from onnx_acting import assert_exports_faithfully
from sliders import Slider, Slot, shoves

import dail as package
from examples import write_scenario

QUICK = {"method": "replay", "episodes": 20, "baselines": False, "learner_steps": 2000}
QUICK |= {"model": {"updates": 600}, "tracker": {"updates": 300}}


def transfer(folder, takes, env, keys):
    rows = [
        pd.DataFrame(e).add_prefix("observation_").assign(episode=n) for n, e in enumerate(takes)
    ]
    pd.concat(rows).assign(action_0=lambda table: table.index % 2).to_csv(folder / "shown.csv")
    text = f'[expert]\nrecordings = "shown.csv"\n{keys}\n[learner]\nenv = "sliders:{env}"\n{keys}'
    return package.transfer(write_scenario(folder, text), folder / "run", **QUICK)


@pytest.mark.slow
def test_a_box_is_pushed_to_its_pose_from_where_no_demonstration_began(tmp_path):
    keys = 'effector = "observation[0:2]"\nobjects = [{ position = "observation[2:4]", '
    keys += 'rotation = "observation[4]", format = "angle" }]'
    results = transfer(tmp_path, [shoves(Slider(), seed) for seed in range(30)], "Slider-v0", keys)
    assert results["diagnosis"]["methods"]["replay"]["pushes"] > 20
    assert results["success"]["replay"]["rate"] >= 0.85
    assert_exports_faithfully(
        tmp_path / "run", None, gym.make("Slider-v0", max_episode_steps=80), tmp_path
    )


@pytest.mark.slow
def test_a_hand_that_jams_beside_a_slot_backs_out_and_finds_it(tmp_path):
    takes = []
    for seed in range(4):
        hand, slot = Slot().reset(seed=seed)[0].reshape(2, 2)
        way = np.array([hand, slot - [0.08, 0], slot + [0.03, 0]])
        path = np.array([np.interp(range(60), [0, 25, 55], each) for each in way.T]).T
        takes.append(np.c_[path, np.tile(slot, (60, 1))])
    keys = 'effector = "observation[0:2]"\nobjects = "observation[2:4]"'
    assert transfer(tmp_path, takes, "Slot-v0", keys)["success"]["replay"]["rate"] >= 0.9
    policy, env = package.load_policy(tmp_path / "run"), gym.make("Slot-v0", shut_for=1)
    seen = env.reset(seed=0)[0]
    for _ in range(250):
        seen, *_, info = env.step(policy(seen))
    assert info["success"] and env.unwrapped.visits > 1
