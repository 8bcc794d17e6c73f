"""`dail report --html`."""

import json
import re
import shutil
from base64 import b64decode
from html.parser import HTMLParser

import imageio.v3 as iio
import pytest

from dail.core.locations import DATA
from dail.evaluation.page import run_page

MARKUP = '<script>alert("1")</script> & <b>'
ROW = {"rate": 0.5, "low": 0.2, "high": 0.8, "any_step_rate": 0.5, "mean_return": 1, "episodes": 8}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def run(tmp_path):
    shutil.copytree(DATA / "experts" / "reach-2", tmp_path / "run")
    return tmp_path / "run"


def test_users_text_stays_text():
    safety = dict.fromkeys(["contacts", "resets", "minutes", "minutes_at_a_limit"], 1)
    results = {
        **dict.fromkeys(["seed", "seconds", "learner_steps"], 0),
        **dict.fromkeys(["scenario", "chosen"], MARKUP),
        "success": {MARKUP: ROW},
        "safety": {MARKUP: safety | {"peak_joint_speed": 1.25}},
        "notes": [MARKUP],
        "diagnosis": {
            "methods": {},
            "warnings": [MARKUP],
            "forecast": {"follows": 0.004, "tolerated": 0.02},
        },
    }
    page = Page(run_page(results, b"", {MARKUP: b""}, MARKUP))
    assert not page.tags & {"script", "b"}
    assert page.text.count(MARKUP) == 10
    assert all(each in page.text for each in ("0.200 to 0.800", "1.25", "within 0.004"))


@pytest.mark.slow
def test_it_shows_a_success_and_a_failure(dail, run):
    recipes = json.loads((run / "run.json").read_text())["recipes"]
    recipes["expert"]["kwargs"]["max_episode_steps"] = 8  # only near goals are reached
    edit(run / "run.json", recipes=recipes, copies=8)
    edit(run / "results.json", success={"expert": ROW | {"episodes": 64}})
    dail("report", run, "--html")
    html = (run / "report.html").read_text()
    if "MUJOCO_GL" in html:
        pytest.skip("no OpenGL here")
    assert re.findall("<figcaption>(.*?)<", html) == ["A success", "A failure"]
    clips = re.findall('video/mp4;base64,(.*?)"', html)
    won, lost = (iio.imread(b64decode(each), extension=".mp4") for each in clips)
    assert (won[-1] != lost[-1]).any()


@pytest.mark.parametrize("facts", [{"copies": 1}, {"copies found": {"expert": "shared"}}])
def test_a_robot_that_may_be_real_is_not_opened_and_no_page_is_overwritten(dail, run, facts):
    recipes = {"expert": {"name": "no_such_lab:Arm-v0", "kwargs": {}, "folder": "."}}
    edit(run / "run.json", **{"recipes": recipes, "copies": 8} | facts)
    (run / "report.html").write_text("mine")
    assert dail("report", run, "--html") == f"wrote {run / 'report-2.html'}\n"
    assert "this robot may be real" in (run / "report-2.html").read_text()
    assert (run / "report.html").read_text() == "mine"


def test_mistakes(refusal, run):
    assert "one run" in refusal("report", run, run, "--html")
    assert "not a finished run" in refusal("report", run.parent, "--html")
    assert "already exists" in refusal("report", run, "--html", "--out", run / "run.json")
