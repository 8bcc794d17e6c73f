import re
import runpy

import pytest
from manual import DOCS

FIGURES = runpy.run_path(str(DOCS.parent / "benchmarks" / "figures.py"))


def test_every_benchmark_makes_a_figure_that_the_one_command_covers():
    commands = "".join(each.commands for each in FIGURES["blocks"](DOCS))
    for page in FIGURES["PAGES"]:
        for script in re.findall(r"python (benchmarks/[\w/]+\.py)", (DOCS / page).read_text()):
            assert (DOCS.parent / script).exists()
            assert script in commands or script.endswith("figures.py")


def test_it_carries_on_after_a_failure_and_repeats_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for page in FIGURES["PAGES"]:
        (tmp_path / page).write_text("# Title\n\n```sh\nexit 1\n```\n")
    script = 'name="ready"\nfor i in 1; do\n    echo ran >> count\ndone\ncat \\\n    $name\n'
    sections = f"## One\n\n```sh\nmkdir once\n```\n\n## Two\n\n```sh\n{script}```\n"
    (tmp_path / "results.md").write_text(sections)
    with pytest.raises(SystemExit, match="'Two' failed"):
        FIGURES["main"](docs=tmp_path)
    (tmp_path / "ready").write_text("0.93")
    FIGURES["main"](docs=tmp_path)
    assert (tmp_path / "count").read_text() == "ran\n"
    assert "# Two\n\n0.93" in capsys.readouterr().out
