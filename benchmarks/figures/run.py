"""Measure every figure that is older than the code, and rewrite its data file and its page.

make figures ZOO=folder PUSHT=file     # all of them, which takes a day on two cores
python benchmarks/figures/run.py --only "Fetch and Panda"

The commands run in a clone of the last commit that changed any code, under --out, so no older run
is taken for a new one. After an interruption, the same call carries on.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import tomlkit
import tyro
from pages import HERE, write_pages

from dail.core.storage import new_folder, write_bytes

CODE = ["dail", "data", "benchmarks", "constraints.txt", ":!benchmarks/figures"]
# These need MuJoCo 3.3.
OUTSIDE = re.compile(
    "metaworld|robosuite|panda-gym|family|people|ur5e-stack|runs/shown"
    "|two_arms.py|learner_steps.py|diagnosis.py"
)


def statements(script: str) -> Iterator[str]:
    """Each command or loop, after the variables that were set above it."""
    variables = ""
    for each in re.split(r"^(?!\s|done$|\Z)", script, flags=re.M)[1:]:
        if re.fullmatch(r'\w+="[^"]*"\n', each):
            variables += each
        else:
            yield variables + each


def git(folder: Path, *arguments: object) -> str:
    return subprocess.check_output(["git", *map(str, arguments)], cwd=folder, text=True).strip()


def output_of(statement: str, clone: Path, outside: Path, variables: dict[str, str]) -> str:
    """What `statement` prints in the `clone`, where that is kept."""
    kept = clone / "runs" / f"{hashlib.sha256(statement.encode()).hexdigest()[:12]}.txt"
    if not kept.exists():
        programs = outside / "bin" if OUTSIDE.search(statement) else Path(sys.executable).parent
        paths = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(clone)}
        printed = subprocess.check_output(
            ["bash", "-e", "-c", statement],
            cwd=clone,
            env=os.environ | variables | paths,
        )
        write_bytes(kept, printed)
    return kept.read_text()


def main(
    zoo: Path | None = None,
    pusht: Path | None = None,
    only: tuple[str, ...] = (),
    out: Path = Path("runs/figures"),
    outside: Path = Path(".venv-lowest"),
    root: Path = HERE.parents[1],
) -> None:
    """`zoo` holds RL Baselines3 Zoo's agents, and `outside` is an environment with the suites."""
    files = sorted(root.glob("benchmarks/figures/*/*.toml"))
    figures = {file: tomlkit.parse(file.read_text()) for file in files}
    if unknown := set(only) - {each["title"] for each in figures.values()}:
        sys.exit(f"no section of docs/results.md or docs/speed.md is called {min(unknown)!r}")
    commit = git(root, "log", "-1", "--format=%H", "--", *CODE)[:7]
    left = {
        file: each
        for file, each in figures.items()
        if each["commit"] != commit and (not only or each["title"] in only)
    }
    commands = "".join(each["commands"] for each in left.values())
    for name, path in (("zoo", zoo), ("pusht", pusht)):
        if f"${name.upper()}" in commands and not (path and path.exists()):
            sys.exit(f"give --{name}, which docs/results.md calls {name.upper()}")
    if OUTSIDE.search(commands) and not outside.is_dir():
        sys.exit(f"{outside} is missing; `make figures` installs it")

    clone = (out / commit).absolute()
    if left and not clone.exists():
        with new_folder(clone) as scratch:
            git(root, "clone", "--quiet", "--no-checkout", ".", scratch)
            git(scratch, "checkout", "--quiet", commit)
    variables = {"ZOO": str(zoo and zoo.absolute()), "PUSHT": str(pusht and pusht.absolute())}
    failed = []
    for file, figure in left.items():
        print(f"# {figure['title']}", file=sys.stderr, flush=True)
        try:
            printed = [
                output_of(each, clone, outside.absolute(), variables)
                for each in statements(figure["commands"])
            ]
        except subprocess.CalledProcessError as error:  # the other sections need not wait for it
            failed.append(error.cmd[-1])
            continue
        for picture in re.findall(r"docs/\w+\.(?:png|gif)", figure["commands"]):
            shutil.copy(clone / picture, root / picture)
        output = printed[-1] if figure.get("summed_up") else "\n".join(filter(None, printed))
        figure.update(commit=commit, output=tomlkit.string(output, multiline=True))
        write_bytes(file, tomlkit.dumps(figure).encode())
        write_pages(root)
    if failed:
        sys.exit(f"this failed, and the same call carries on from it:\n{''.join(failed)}")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
