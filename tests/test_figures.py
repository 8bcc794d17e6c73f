import re
import runpy
import subprocess
import tomllib

import pytest
from manual import DOCS

FOLDER = DOCS.parent / "benchmarks" / "figures"
FIGURE = """title = "Two"
about = "What it is."
commands = '''
echo ran >> ../count
name="ready"
for i in 1; do
    cat \\
        ../$name dail
done
'''
seeds = "0"
commit = "0000000"
output = "0.11"
"""


@pytest.mark.parametrize("name", ["results", "speed"])
def test_a_page_is_what_its_data_files_say(name):
    text = runpy.run_path(str(FOLDER / "pages.py"))["page"](FOLDER / name)
    assert text == (DOCS / f"{name}.md").read_text()
    for script in re.findall(r"python (benchmarks/[\w/]+\.py)", text):
        assert (DOCS.parent / script).exists()


def test_a_sweeps_methods_stand_side_by_side():
    widen = runpy.run_path(str(FOLDER / "pages.py"))["methods_side_by_side"]
    table = widen(
        "| scenario | method | seeds | mean | low | high | worst | of_expert | learner_steps |\n"
        "|-|-|-|-|-|-|-|-|-|\n"
        "| push | shadow | 3 | 0.950 | 0.9 | 1 | 0.900 | 1 | 4000 |\n"
        "| push | gama | 1 | 0.800 | 0.8 | 0.8 | 0.800 | 1 | 14000 |\n"
        "| lift | shadow | 2 | 1.000 | 1 | 1 | 1.000 | 1 | 900 |"
    )
    assert re.sub(r" *\| *", "|", table).splitlines()[2:] == [
        "|push|0.950 (0.900)|0.800|14,000|",
        "|lift|1.000 (1.000)||900|",
    ]


def test_it_carries_on_after_a_failure_and_repeats_only_for_new_code(tmp_path, monkeypatch):
    def commit(code):
        (tmp_path / "dail").write_text(code)
        for command in ("init", "add dail", "-c user.name=a -c user.email=a commit -m a"):
            subprocess.run(["git", *command.split()], check=True, capture_output=True)
        return subprocess.check_output(["git", "rev-parse", "HEAD"], text=True)[:7]

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(FOLDER)
    main, out = runpy.run_path(str(FOLDER / "run.py"))["main"], tmp_path / "out"
    (tmp_path / "docs").mkdir()
    for name in ("speed", "results"):
        (folder := tmp_path / "benchmarks" / "figures" / name).mkdir(parents=True)
        (folder / "head.md").write_text("# Title")
    (folder / "two.toml").write_text(FIGURE)
    two = "commands = '''\necho 0.4\necho 0.5\n'''\nsummed_up = true"
    later = re.sub(r"(?s)commands = .*'''", two, FIGURE)
    (folder / "with-no-fault.toml").write_text(later)
    first = commit("| 0.93 |\n")
    with pytest.raises(SystemExit, match="this failed"):
        main(out=out, root=tmp_path)
    assert tomllib.loads((folder / "with-no-fault.toml").read_text())["output"] == "0.5\n"
    (folder / "with-no-fault.toml").unlink()
    (out / "ready").write_text("a \\ line\n")
    for _ in range(2):
        main(out=out, root=tmp_path)
    assert (out / "count").read_text() == "ran\n"
    page = (tmp_path / "docs" / "results.md").read_text()
    assert page.endswith(f"`{first}`. Seeds: 0.*\n\n```text\na \\ line\n```\n\n| 0.93 |\n")

    second = commit("| 0.95 |\n")
    main(out=out, root=tmp_path)
    figure = tomllib.loads((folder / "two.toml").read_text())
    assert (figure["commit"], figure["output"]) == (second, "a \\ line\n| 0.95 |\n")
