"""A real robot is opened once, is not driven by another's alignment, and may fail."""

import json
import shutil

import careless
import pytest

import dail as package
from dail.cli import main
from dail.core.parallel import usable_cores
from dail.runs.sweeps import run as sweep
from examples import EXPERT, LEARNER, TINY, flags, write_scenario

pytestmark = pytest.mark.slow

QUICK = [*flags(TINY), "--method", "shadow", "--no-baselines"]
SCENARIO = EXPERT + LEARNER.replace("robots:Scara", "careless:Careless")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    settings = TINY | {"method": "shadow", "baselines": False, "copies": 1}
    package.transfer(write_scenario(folder, SCENARIO), folder / "run", **settings)
    return folder / "run"


@pytest.mark.parametrize("command", ["evaluate", "collect", "resume", "alignment"])
def test_one_copy_holds_in_every_later_command(run, dail, tmp_path, command):
    scenario, copy = run.parent / "mine.toml", shutil.copytree(run, tmp_path / "copy")
    careless.OPEN.update(now=0, most=0)
    dail(
        *{
            "evaluate": ["evaluate", run, "--episodes", 8],
            "collect": ["collect", run, "--episodes", 8, "--out", tmp_path / "set"],
            "resume": [
                "transfer",
                scenario,
                "--out",
                copy,
                *QUICK[:-1],
                "--only-baselines",
                "random",
            ],
            "alignment": [
                "transfer",
                scenario,
                "--out",
                tmp_path / "new",
                "--alignment",
                run,
                *QUICK,
            ],
        }[command]
    )
    assert careless.OPEN == {"now": 0, "most": 1}


def test_more_copies_must_be_asked_for(run, dail, refusal):
    assert "--copies 1, as for a real robot" in refusal("evaluate", run, "--workers", 2)
    careless.OPEN.update(now=0, most=0)
    dail("evaluate", run, "--episodes", 8, "--copies", 4)
    assert careless.OPEN["most"] == 4


@pytest.mark.parametrize("fault", ["rewired", "dead", "weak"])
def test_another_robot_of_the_same_widths_is_refused(run, tmp_path, capsys, fault):
    scenario = write_scenario(tmp_path, SCENARIO + f'kwargs = {{ fault = "{fault}" }}')
    out = ["--out", str(tmp_path / "new")]
    assert main(["transfer", str(scenario), *out, "--alignment", str(run), *QUICK]) == 2
    assert "is for another robot: its model misses" in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_an_alignment_with_no_learner_folder(run, refusal, tmp_path):
    source = shutil.copytree(run, tmp_path / "source", ignore=shutil.ignore_patterns("learner"))
    command = ["transfer", run.parent / "mine.toml", "--out", tmp_path / "new"]
    assert "has no learner/" in refusal(*command, "--alignment", source)


def test_a_robot_that_raises_is_named_and_the_run_resumes(run, tmp_path, capsys, dail):
    (tmp_path / "fuse").touch()
    scenario = write_scenario(tmp_path, SCENARIO + f'kwargs = {{ fuse = "{tmp_path}/fuse" }}')
    command = ["transfer", str(scenario), "--out", str(tmp_path / "run"), *QUICK, "--copies", "1"]
    assert main(command) == 1
    line = capsys.readouterr().err.splitlines()[-1]
    assert "careless:Careless-v0 raised TimeoutError at " in line
    assert "careless.py:" in line and "resumes" in line
    (tmp_path / "fuse").unlink()
    dail(*command)
    ours, unbroken = (json.loads((f / "results.json").read_text()) for f in (tmp_path / "run", run))
    assert ours["success"] == unbroken["success"]


@pytest.mark.parametrize(
    ("files", "most"),
    [
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 6),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 6),
    ],
)
def test_cores_are_counted_within_affinity_and_quota(tmp_path, monkeypatch, files, most):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(6)), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == most


@pytest.mark.parametrize(("copies", "at_once"), [([], 5), (["--copies", "1"], 1)])
def test_a_sweep_takes_the_usable_cores_or_one_robot(run, tmp_path, monkeypatch, copies, at_once):
    asked = []
    monkeypatch.setattr(sweep, "usable_cores", lambda: 5)
    monkeypatch.setattr(sweep, "run_here", lambda jobs, processes: asked.append(processes) or [])
    main(["sweep", str(run.parent / "mine.toml"), "--out", str(tmp_path), *copies])
    assert asked == [at_once]
