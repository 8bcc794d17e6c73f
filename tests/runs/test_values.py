"""Values are checked at the door, and a message's advice works."""

import json
import resource
import subprocess
import sys

import minari
import numpy as np
import pytest

import dail as package
from dail.cli import main
from dail.control.gripper.network import as_if_empty
from dail.core.episodes import Episode, hold_out
from dail.core.locations import DATA
from examples import EXPERT, LEARNER, TINY, flags, write_scenario

pytestmark = pytest.mark.slow

REACH = DATA / "experts" / "reach-2"
STILL = ["careless:still", "--env", "careless:Careless-v0", "--episodes", "2"]
SCENARIO = EXPERT + LEARNER.replace("robots:Scara", "careless:Careless")


def in_a_process(*arguments, **options):
    command = [sys.executable, "-m", "dail", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("flag", ["0.25", "'nan'", "-1"])
def test_success_must_be_true_or_false(refusal, flag):
    assert "must be True or False" in refusal("evaluate", *STILL, "--kwargs", f"flag={flag}")


def test_success_on_the_last_step_only_beside_a_list(dail):
    row = json.loads(dail("evaluate", *STILL, "--kwargs", "fault='late'", "--json"))
    assert (row["rate"], row["episodes"]) == (0, 2)


@pytest.mark.parametrize("change", ["shifted", "none"])
def test_a_policy_checks_each_part(change):
    policy = package.load_policy(REACH)
    seen = policy.spec.to_env_observation(np.zeros(policy.spec.state_dim))
    seen |= {
        "shifted": {"observation": seen["observation"][1:], "desired_goal": np.zeros(3)},
        "none": {"desired_goal": None},
    }[change]
    with pytest.raises(package.InputError):
        policy(seen)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["transfer", "push-embodiment", "--episodes", 10**12], "episodes"),
        (["evaluate", REACH, "--episodes", 10**12], "episodes"),
        (["transfer", "push-embodiment", "--tracker.history", 0], "tracker.history = 0"),
        (["train", "careless:Careless-v0", "--kwargs", "limit=inf"], "limit = inf"),
        (["export", REACH], "must end in .onnx"),
    ],
)
def test_a_bad_setting_gets_one_line(refusal, tmp_path, arguments, cause):
    out = ["--out", tmp_path / "x.tflite"] * (arguments[0] != "evaluate")
    line = refusal(*arguments, *out)
    assert cause in line and "pydantic" not in line and not list(tmp_path.iterdir())


def test_an_infinite_kwarg_in_a_scenario(refusal, tmp_path):
    scenario = write_scenario(tmp_path, SCENARIO + "kwargs = { limit = inf }")
    assert "limit = inf" in refusal("check", scenario)


@pytest.mark.parametrize("fault", ["millimetres", pytest.param("goals", marks=pytest.mark.long)])
def test_other_units_are_named_by_check_and_by_the_diagnosis(dail, tmp_path, fault):
    scenario = write_scenario(tmp_path, SCENARIO + f'kwargs = {{ fault = "{fault}" }}')
    assert "warning: the units differ" in dail("check", scenario)
    quick = [*flags(TINY), "--method", "shadow", "--no-baselines", "--out", tmp_path / "run"]
    assert "the units differ" in dail("transfer", scenario, *quick)


@pytest.mark.parametrize("env", ["Careless", "Blind"])
def test_an_environment_that_cannot_render(refusal, tmp_path, env):
    command = ["evaluate", "careless:still", "--env", f"careless:{env}-v0"]
    line = refusal(*command, "--video", tmp_path / "a.gif")
    assert "cannot render" in line and "EGL" not in line


def test_json_is_all_that_is_printed():
    done = in_a_process("evaluate", *STILL, "--kwargs", "fault='chatty'", "--json")
    assert json.loads(done.stdout)["episodes"] == 2 and "physics server" in done.stderr


def test_collect_on_a_full_disk_leaves_nothing(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    out = tmp_path / "new" / "set"
    done = in_a_process("collect", REACH, "--episodes", 40, "--out", out, preexec_fn=small_disk)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and str(out) in line and "disk space" in line
    assert not list(tmp_path.iterdir())


def test_collect_gives_minari_a_dataset_that_it_lists(dail, refusal, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    command = [
        "collect",
        "careless:still",
        "--env",
        "careless:ByClass-v0",
        "--episodes",
        2,
        "--out",
    ]
    for name in ("my.data", "lab/take 1", "data/set-v0", "x/set-v0"):
        advised = refusal(*command, tmp_path / name).split("use --out ")[1]
        if name != "x/set-v0":
            dail(*command, advised)
    names = ["lab/take_1-v0", "my_data-v0", "set-v0"]
    assert sorted(minari.list_local_datasets()) == names
    assert minari.load_dataset(names[0])[1].actions.shape == (20, 2)


def test_a_damaged_best_checkpoint_is_mended_as_the_message_says(dail, tmp_path, capsys):
    command = [
        "train",
        "robots:Point-v0",
        "--steps",
        "800",
        "--episodes",
        "2",
        "--out",
        str(tmp_path),
    ]
    dail(*command)
    best = tmp_path / "checkpoints" / "best.safetensors"
    best.write_bytes(b"cut short")
    (tmp_path / "policies" / "expert.safetensors").unlink()
    assert main(command) == 2 and "remove it" in capsys.readouterr().err
    best.unlink()
    dail(*command)
    assert json.loads(dail("evaluate", tmp_path, "--episodes", 2, "--json"))["episodes"] == 2


@pytest.mark.parametrize("count", [1, 2, 3, 9, 10, 25])
def test_held_out_steps_are_never_trained_on(count):
    steps = np.arange(20 * count, dtype="f").reshape(count, 20, 1)
    episodes = [Episode(np.vstack([each, each[-1:]]), each, each) for each in steps]
    fitting, held_out = (np.concatenate([e.actions for e in part]) for part in hold_out(episodes))
    assert sorted([*fitting.ravel(), *held_out.ravel()]) == list(range(20 * count))
    assert len(fitting) > len(held_out) > 0


@pytest.mark.parametrize("servo", [False, True], ids=["velocity", "position"])
def test_a_recorded_gripper_that_holds_something_still_squeezes(servo):
    commands = np.tile(np.repeat([1.0, -1.0], [15, 25]), 5)
    openings = [0.08]
    for command in commands:
        step = 0.2 * (0.04 * (command + 1) - openings[-1]) if servo else 0.01 * command
        openings.append(np.clip(openings[-1] + step, 0.03, 0.08))  # around a block of 3 cm
    opening, change = np.array(openings[:-1]), np.diff(openings)
    arm = np.random.default_rng(0).uniform(-1, 1, len(commands))
    mended = as_if_empty(opening, np.column_stack([arm, commands]), change)
    holding = (opening == 0.03) & (commands < 0)
    assert mended[holding].max() < -0.004
    np.testing.assert_allclose(mended[~holding], change[~holding], atol=1e-7)
