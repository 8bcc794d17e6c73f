import subprocess
import sys

import pytest

from dail.scenarios.file import built_in, load_scenario
from examples import EXPERT, LEARNER, write_scenario

GOOD = EXPERT + LEARNER


@pytest.mark.parametrize("name", [scenario.name for scenario in built_in()])
def test_built_in_scenarios_pass_with_no_warning(dail, name):
    for package in ("metaworld", "panda_gym", "robosuite"):
        if package in name.replace("-", "_"):
            pytest.importorskip(package)
    steps = ["--steps", 0] * (name == "robosuite-lift")  # each of its resets builds a model
    text = dail("check", name, *steps)
    assert text.endswith("ok\n") and "warning" not in text


def test_the_papers_names():
    assert load_scenario("e-r2p").path == load_scenario("push-embodiment").path
    names = ("d-r2r", "d-r2p", "e-r2r", "e-r2p", "v-r2r", "v-r2w")
    assert len({load_scenario(name).path for name in names}) == 6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD.replace("Scara", "Scarra"), "did you mean Scara-v0"),
        (GOOD.replace("effector", "efector"), "did you mean 'effector'"),
        (GOOD.replace("[learner]", "[lerner]"), "did you mean 'learner'"),
        (GOOD + "frame = { yaw = 3 }", "valid: yaw_degrees"),
        (
            GOOD.replace("[3,2]", "[8:10]"),
            '[learner] effector = "observation[8:10]" is outside Scara-v0\'s observation, '
            "which has 6 columns (mine.toml)",
        ),
        (EXPERT + '[learner]\nenv = "FetchReach-v4"', "goals have different sizes"),
        (GOOD.replace("[3,2]", "[3]"), "effectors have different sizes"),
        (EXPERT + '[learner]\nenv = "robots:Scara-v0"', "objects have different sizes"),
        (GOOD.replace("[learner]", 'gripper = "observation[2]"\n[learner]'), "only the expert has"),
        (GOOD + 'proxy = "robots:Point-v0"', "must be the same robot"),
        (GOOD.replace("robots:push", "robots:pull"), "no callable 'pull'"),
        (GOOD.replace("robots:push", "robots:box"), "robots:box failed"),
        (GOOD.replace("robots:push", "elsewhere"), "holds no finished run"),
        (EXPERT + "[learner]", "needs one of the keys env, driver, model and recordings"),
        (EXPERT, "learner is missing"),
        ("version = 3\n" + GOOD, "upgrade dail"),
        ("[expert", "not valid TOML"),
        ("#" * 2_000_000, "bytes at most"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_bad_scenario_gets_one_line_and_no_folder(refusal, tmp_path, text, cause):
    assert cause in refusal("transfer", write_scenario(tmp_path, text), "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["push-embodimant"], "did you mean 'push-embodiment'"),
        (["push-all", "--method", "shadow", "gamma"], "did you mean 'gama'"),
        (["push-all", "--learner-steps", "50"], "300 or more"),
        (["push-all", "--method", "gama", "--learner-steps", "2000"], "the cap is 2,000"),
        (["push-all", "--episodes", "0"], "episodes = 0"),
    ],
)
def test_bad_arguments(refusal, tmp_path, arguments, cause):
    assert cause in refusal("transfer", *arguments, "--out", tmp_path / "run")


def test_a_folder_of_other_files_is_left_alone(refusal, tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    assert "not this run's" in refusal("transfer", "push-all", "--out", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_file_pasted_and_saved_on_windows_reads_the_same(tmp_path):
    clean, windows = write_scenario(tmp_path), tmp_path / "windows.toml"
    pasted = "```toml\n" + GOOD.replace(" = ", "\xa0=\xa0") + "```\n"
    windows.write_text(pasted, encoding="utf-8-sig", newline="\r\n")
    assert load_scenario(windows).learner == load_scenario(clean).learner


def test_light_commands_are_quiet_and_never_import_tensorflow(tmp_path):
    (tmp_path / "log.csv").write_text("episode,observation_0,action_0\n0,1,2\n")
    script = (
        "import sys; from dail.cli import main; from dail.core.locations import DATA\n"
        "for command in (['--help'], ['scenarios'], ['check', 'fetch-reach'],"
        " ['inspect', 'log.csv'],"
        " ['report', str(DATA / 'experts'), '--out', 'report']):\n"
        "    assert main(command) == 0\n"
        "assert 'tensorflow' not in sys.modules"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (
        done.returncode,
        done.stderr.replace("Matplotlib is building the font cache; this may take a moment.\n", ""),
    ) == (0, "")
