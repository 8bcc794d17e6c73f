import json
import re
import runpy
import shutil
from pathlib import Path

import pytest
from manual import DOCS, follow

from dail.core.locations import DATA
from dail.scenarios import keys

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]


@pytest.mark.slow
@pytest.mark.long
def test_the_first_page_runs_as_written(dail, tmp_path, monkeypatch):
    shutil.copytree(DATA / "experts", tmp_path / "data" / "experts")
    monkeypatch.chdir(tmp_path)
    agent = 'policy = "agent.zip"\nnormalizer = "vecnormalize.pkl"'
    follow("start.md", dail, {agent: 'policy = "data/experts/fetch-pick"'})
    for run, score in (("script", "rate"), ("motors", "of_expert")):
        results = json.loads(Path("runs", run, "results.json").read_text())
        assert results["success"][results["chosen"]][score] >= 0.9


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(
    ("page", "run", "suites"),
    [
        ("methods.md", "push", []),
        ("compare.md", "budget/push-embodiment-learner_steps=2000-seed0", []),
        ("suites.md", "hammer", ["metaworld", "robosuite"]),
    ],
)
def test_a_pages_transfers_run_as_written(page, run, suites, dail, tmp_path, monkeypatch):
    for each in suites:
        pytest.importorskip(each)
    monkeypatch.chdir(tmp_path)
    follow(page, dail)
    results = json.loads(Path("runs", run, "results.json").read_text())
    assert results["success"][results["chosen"]]["rate"] >= 0.8


@pytest.mark.slow
@pytest.mark.long
def test_the_page_on_training_runs_as_written(dail, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("training.md", dail)
    reach, offline = (
        json.loads(dail("evaluate", f"runs/{each}", "--episodes", 10, "--json"))
        for each in ("reach", "offline")
    )
    assert reach["rate"] >= 0.9
    assert offline["mean_return"] > 100  # the recordings have about 21


@pytest.mark.slow
@pytest.mark.long
def test_the_readmes_program_picks(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGES[0].read_text(), re.S)[1], {})
    assert capsys.readouterr().out.split()[-1] in ("True", "1.0")


def test_the_reference_is_up_to_date():
    made = runpy.run_path(str(DOCS.parent / "scripts" / "reference.py"))["pages"]()
    assert made == {each.name: each.read_text() for each in (DOCS / "reference").iterdir()}


def test_the_reference_explains_every_key_of_a_scenario():
    text = (DOCS / "reference" / "scenario-keys.md").read_text()
    for table in (keys.ExpertFile, keys.LearnerFile, keys.PointFile, keys.SeenFile):
        assert [key for key in table.model_fields if f"- `{key}`: " not in text] == []


def test_the_written_pages_can_be_read_in_an_hour():
    texts = [each.read_text() for each in PAGES]
    assert sum(len(each.split()) for each in texts if not each.startswith("<!--")) <= 14_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
