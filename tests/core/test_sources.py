"""A run knows what it was made from, and where its project lies."""

import json
import shutil
from pathlib import Path

import pytest
import robots

import dail as package
from dail.core.sources import model_sources
from examples import EXPERT, LEARNER, TINY, flags, write_scenario

pytestmark = pytest.mark.slow

QUICK = [*flags(TINY), "--method", "shadow", "--no-baselines"]
MODULE = Path(robots.__file__).read_text().replace("robots:", "lab:").replace("-v0", "Lab-v0")
SCENARIO = (EXPERT + LEARNER).replace("robots:", "lab:").replace("-v0", "Lab-v0")
SCENARIO = SCENARIO.replace("lab:push", "skill:act")
DEAD = "0.6 * np.array([[0.01", "0.0 * np.array([[0.01"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    (folder / "lab.py").write_text(MODULE)
    (folder / "skill.py").write_text("from lab import push\n\ndef act(o):\n    return push(o)\n")
    settings = TINY | {"method": "shadow", "baselines": False}
    package.transfer(write_scenario(folder, SCENARIO), folder / "run", **settings)
    return folder


@pytest.fixture
def project(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def again(project):
    return ["transfer", project / "mine.toml", "--out", project / "run", *QUICK]


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("lab.py", *DEAD, "the learner's lab.py"),
        ("skill.py", "return push", "return -push", "the expert's skill.py"),
    ],
)
def test_edited_code_is_named(project, refusal, file, old, new, named):
    edit(project / file, old, new)
    line = refusal(*again(project))
    assert "holds another run" in line and named in line


def test_a_copy_with_new_comments_is_the_same_run(project, dail):
    before = (project / "run" / "results.json").read_bytes()
    edit(project / "lab.py", "CONTACT = 0.05", "# metres\nCONTACT = 0.05")
    assert "shadow *" in dail(*again(project))
    assert (project / "run" / "results.json").read_bytes() == before


def test_an_accepted_change_is_evaluated_again_and_noted(project, dail):
    edit(project / "skill.py", "return push(o)", "return 0 * push(o)")
    assert "before the expert's skill.py changed" in dail(*again(project), "--accept-changes")
    results, before = (
        json.loads((project / "run" / name).read_text())["success"]["expert"]["rate"]
        for name in ("results.json", "results-before-changes.json")
    )
    assert results == 0 < before


def test_each_project_runs_its_own_code_in_one_process(original, project, dail, capsys):
    edit(project / "lab.py", "< 0.025) - 1.0", "< 0.025) - 101.0")
    returns = [
        json.loads(dail("evaluate", each / "run", "--episodes", 2, "--json"))["mean_return"]
        for each in (original, project, original)
    ]
    assert returns[1] == returns[0] - 6000 == returns[2] - 6000


def test_a_moved_project_finds_its_mjcf_and_names_an_edited_include(tmp_path, dail, refusal):
    (tmp_path / "a" / "parts").mkdir(parents=True)
    (tmp_path / "a" / "scene.xml").write_text('<mujoco><include file="parts/arm.xml"/></mujoco>')
    (tmp_path / "a" / "parts" / "arm.xml").write_text(
        """<mujoco><option gravity="0 0 0"/><worldbody><body>
        <joint name="x" type="slide" axis="1 0 0" range="-.3 .3" damping="2"/>
        <joint name="y" type="slide" axis="0 1 0" range="-.3 .3" damping="2"/>
        <geom size=".02" mass="1"/><site name="tip"/></body></worldbody><actuator>
        <velocity joint="x" kv="30" ctrlrange="-1 1"/><velocity joint="y" kv="30" ctrlrange="-1 1"/>
        </actuator></mujoco>"""
    )
    expert = (
        f'[expert]\nenv="dail/Reach-v0"\npolicy="{package.core.locations.DATA}/experts/reach-2"\n'
    )
    write_scenario(tmp_path / "a", expert + '[learner]\nmjcf="scene.xml"\neffector="tip"')
    table = dail(*again(tmp_path / "a"))
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert dail(*again(moved)) == table
    assert json.loads(dail("evaluate", moved / "run", "--episodes", 2, "--json"))["episodes"] == 2
    edit(moved / "parts" / "arm.xml", 'kv="30"', 'kv="0"')
    assert "the learner's parts/arm.xml changed" in refusal(*again(moved))


def test_a_models_meshes_are_sources_wherever_they_lie(tmp_path):
    (tmp_path / "scenes").mkdir(), (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes" / "hand.stl").write_bytes(b"solid")
    scene = tmp_path / "scenes" / "s.xml"
    scene.write_text('<mujoco><compiler meshdir="../meshes"/><mesh file="hand.stl"/></mujoco>')
    assert set(model_sources(scene)) == {"s.xml", "../meshes/hand.stl"}


def test_an_edited_recording_is_named(project, dail, refusal):
    import h5py

    dail("collect", project / "run", "--play", "--episodes", 8, "--out", project / "play")
    write_scenario(project, SCENARIO + 'recordings = ["play"]')
    command = ["transfer", project / "mine.toml", "--out", project / "offline", *QUICK]
    dail(*command)
    with h5py.File(project / "play" / "data" / "main_data.hdf5", "a") as file:
        file["episode_0/actions"][0] = 0.123
    assert "the learner's recording play changed" in refusal(*command)


def test_report_keeps_scenarios_apart_and_counts_a_copy_once(project, tmp_path, dail):
    shutil.copytree(project / "run", project / "backup")
    other = shutil.copytree(project, tmp_path / "other")
    edit(other / "lab.py", *DEAD)
    dail("transfer", other / "mine.toml", "--out", other / "dead", *QUICK, "--seed", 1)
    text = dail("report", project, other / "dead", "--out", tmp_path / "report")
    rows = [[cell.strip() for cell in line.split("|")] for line in text.splitlines()]
    seeds = rows[0].index("seeds")
    assert [(row[1], row[seeds]) for row in rows if "shadow" in row] == [
        ("mine #1", "1"),
        ("mine #2", "1"),
    ]


@pytest.mark.parametrize("name", ["shadow", "expert"])
def test_a_damaged_policy_is_rebuilt_as_the_message_says(project, dail, refusal, name):
    path = project / "run" / "policies" / f"{name}.safetensors"
    evaluate = ["evaluate", project / "run", "--method", name, "--episodes", 4]
    row = dail(*evaluate)
    path.write_bytes(path.read_bytes()[:100])
    assert "remove it and run the command that made it again" in refusal(*evaluate)
    path.unlink()
    assert "rebuilds it" in refusal(*evaluate)
    dail(*again(project))
    assert dail(*evaluate) == row
