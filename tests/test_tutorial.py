import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from dail.core.locations import DATA

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.long
def test_the_tutorial_runs_as_written(dail, tmp_path, monkeypatch, capsys):
    shutil.copytree(DOCS / "tutorial", tmp_path / "docs" / "tutorial")
    shutil.copytree(DATA / "experts" / "fetch-pick", tmp_path / "data" / "experts" / "fetch-pick")
    monkeypatch.chdir(tmp_path)
    for language, block in re.findall(
        r"```(\w+)\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.S
    ):
        if language == "toml":
            assert block in (DOCS / "tutorial" / "ur5e.toml").read_text()
        elif language == "sh":
            dail(*shlex.split(block)[1:])
        else:
            exec(block, {})
    # The policy succeeds 91 times in 100, and these are small samples.
    assert int(capsys.readouterr().out.removesuffix(" of 10\n")) >= 6
    assert (
        json.loads(Path("runs/ur5e/results.json").read_text())["success"]["shadow"]["rate"] >= 0.7
    )
