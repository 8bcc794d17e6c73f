import errno
import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from robots import Point

import dail as package
from dail import checkpoint
from dail.cli import main
from dail.core.episodes import Episode

pytestmark = pytest.mark.slow

COMMAND = ["train", "robots:Point-v0", "--steps", "5000", "--checkpoint-seconds", "0"]


def weights(folder):
    return (folder / "policies" / "expert.safetensors").read_bytes()


def rate(folder):
    return json.loads((folder / "results.json").read_text())["success"]["expert"]["rate"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    assert main([*COMMAND, "--out", str(folder)]) == 0
    return folder


def test_ddpg_learns_and_leaves_curves_and_checkpoints(trained):
    assert rate(trained) >= 0.95
    assert pd.read_csv(trained / "curves.csv")["steps"].iloc[-1] == 5000
    assert list((trained / "tensorboard").iterdir())
    assert {"best", "last"} <= {path.stem for path in (trained / "checkpoints").iterdir()}


def test_ddpg_learns_from_held_actions(dail, tmp_path):
    dail(*COMMAND, "--ddpg.action-repeat", 2, "--ddpg.updates-per-step", 2, "--out", tmp_path)
    assert rate(tmp_path) >= 0.9


def test_held_steps_have_their_first_action_and_their_last_outcome():
    steps = np.arange(6.0)[:, None]
    held = Episode(steps, 10 * steps[:-1], steps[:-1], -steps[1:, 0]).every(2)
    assert held.states[:, 0].tolist() == [0, 2, 4, 5]
    assert held.actions[:, 0].tolist() == [0, 20, 40] and held.rewards.tolist() == [-2, -4, -5]


def test_ddpg_learns_from_positive_rewards_that_end_the_episode(dail, tmp_path):
    dail(*COMMAND, "--kwargs", "shift=1", "terminates=true", "key='success'", "--out", tmp_path)
    assert rate(tmp_path) >= 0.95


def test_a_new_process_acts_the_same_with_numpy_alone(trained):
    observation = gym.make("Point-v0").reset(seed=0)[0]
    lists = {key: value.tolist() for key, value in observation.items()}
    script = (
        "import sys, dail\n"
        f"print(dail.load_policy({str(trained)!r})({lists}).tolist())\n"
        "assert not {'tensorflow', 'gymnasium', 'mujoco', 'pandas', 'scipy'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script])
    assert json.loads(printed) == package.load_policy(trained)(observation).tolist()


def test_an_interrupt_a_full_disk_and_a_damaged_checkpoint_change_nothing(
    trained, tmp_path, monkeypatch, capsys
):
    command = [*COMMAND, "--out", str(tmp_path)]

    def run_until(owner, name, call, error):
        real, calls = getattr(owner, name), iter(range(10**9))

        def failing(*arguments):
            if next(calls) == call:
                raise error
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(owner, name, failing)
            return main(command)

    assert run_until(Point, "step", 2010, KeyboardInterrupt()) == 130  # in mid-episode
    assert run_until(checkpoint, "save_arrays", 3, OSError(errno.ENOSPC, "No space left")) == 1
    newest = max(
        (tmp_path / "checkpoints").glob("[lp]*.safetensors"), key=lambda p: p.stat().st_mtime
    )
    newest.write_bytes(newest.read_bytes()[:1000])
    assert main(command) == 0
    assert f"{newest.name} is damaged" in capsys.readouterr().err
    assert weights(tmp_path) == weights(trained)


def test_a_nan_loss_stops_the_run_and_keeps_good_weights(tmp_path, monkeypatch, capsys):
    real, calls = Point.compute_reward, iter(range(10**9))
    monkeypatch.setattr(
        Point, "compute_reward", lambda *given: real(*given) * (np.nan if next(calls) > 3000 else 1)
    )
    assert main([*COMMAND, "--out", str(tmp_path)]) == 1
    assert "became nan" in capsys.readouterr().err
    arrays, _ = checkpoint.Checkpoints(tmp_path / "checkpoints").load()
    assert all(
        np.isfinite(array).all() for name, array in arrays.items() if name.startswith("nets/")
    )


def test_a_finished_folder_prints_its_results_and_refuses_another_run(trained, dail, refusal):
    before = (trained / "results.json").read_bytes()
    assert "expert" in dail(*COMMAND, "--out", trained)
    assert "its seed is the default, not 1" in refusal(*COMMAND, "--seed", 1, "--out", trained)
    assert (trained / "results.json").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["FetchRech-v4"], "did you mean FetchReach-v4"),
        (["nowhere:Robot-v0"], "cannot import 'nowhere'"),
        (["robots:Endless-v0"], "no time limit"),
        (["Pendulum-v1"], "not a goal environment"),
        (["robots:Point-v0", "--kwargs", "bounded=false"], "unbounded actions"),
        (["robots:Point-v0", "--kwargs", "nan=true"], "NaN"),
        (["robots:Point-v0", "--kwargs", "goal_size=3"], "goals of different sizes"),
        (["robots:Point-v0", "--kwargs", "mas=3"], "unexpected keyword argument 'mas'"),
        (["robots:Point-v0", "--steps", "0"], "steps = 0"),
        (["CartPole-v1", "--algo", "ppo", "--network", "nature_cnn"], "at least 36x36"),
        (["CartPole-v1", "--algo", "opposd"], "--recordings"),
    ],
)
def test_refusals_come_before_any_file(refusal, tmp_path, arguments, cause):
    assert cause in refusal("train", *arguments, "--out", tmp_path / "run")
    assert not list(tmp_path.iterdir())
