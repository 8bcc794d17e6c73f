"""One environment of each class that Gymnasium-Robotics registers, working here or not."""

import gymnasium as gym
import gymnasium_robotics  # noqa: F401
import pytest

from dail.cli import main

pytestmark = [pytest.mark.scenario, pytest.mark.filterwarnings("ignore")]

IDS = {
    each.entry_point: name
    for name, each in gym.registry.items()
    if str(each.entry_point).startswith("gymnasium_robotics")
}


@pytest.mark.parametrize("name", IDS.values())
def test_commands_work_or_refuse(name, tmp_path):
    (scenario := tmp_path / "s.toml").write_text(
        f'[expert]\nenv = "{name}"\n[learner]\nenv = "{name}"\n'
    )
    assert main(["describe", name]) in (0, 2)
    assert main(["check", str(scenario), "--steps", "20"]) in (0, 2)
    brief = [
        "--steps",
        "1700",
        "--episodes",
        "1",
        "--copies",
        "1",
        "--ddpg.updates-per-step",
        "0.1",
    ]
    status = main(["train", name, *brief, "--out", str(tmp_path / "run")])
    assert status == (0 if _has_goals(name) else 2)


def _has_goals(name):
    try:
        return "desired_goal" in gym.make(name).observation_space.spaces
    except Exception:  # it needs mujoco-py, or observes one array
        return False
