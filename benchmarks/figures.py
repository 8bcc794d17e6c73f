"""Make every published figure: run the manual's own commands, section by section.

make figures ZOO=folder PUSHT=file     # all of them, which takes a day on two cores
python benchmarks/figures.py --only "Fetch and Panda" --dry-run

The output of each command, or loop of commands, is kept in --out. One that has its output is not
run again, and one that was interrupted carries on.
"""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tyro

from dail.core.storage import write_bytes

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGES = {"results.md": "", "suites.md": "Results", "speed.md": ""}  # and how their sections begin
# These need MuJoCo 3.3.
OUTSIDE = re.compile(
    "metaworld|robosuite|panda-gym|family|people|ur5e-stack|two_arms|runs/shown|learner_steps.py"
)


class Block(NamedTuple):
    section: str
    commands: str

    @property
    def name(self) -> str:
        digest = hashlib.sha256(self.commands.encode()).hexdigest()[:8]
        return re.sub(r"\W+", "-", self.section.lower()) + f"-{digest}"


def blocks(docs: Path) -> Iterator[Block]:
    for page, beginning in PAGES.items():
        section = ""
        for title, commands in re.findall(
            r"^##+ ([^\n]*)|^```sh\n(.*?)^```", (docs / page).read_text(), re.M | re.S
        ):
            section = title or section
            if commands and section and section.startswith(beginning):
                yield from (Block(section, each) for each in statements(commands))


def statements(script: str) -> Iterator[str]:
    """Each command or loop, after the variables that were set above it."""
    variables = ""
    for each in re.split(r"^(?!\s|done$|\Z)", script, flags=re.M)[1:]:
        if re.fullmatch(r'\w+="[^"]*"\n', each):
            variables += each
        else:
            yield variables + each


def main(
    zoo: Path | None = None,
    pusht: Path | None = None,
    only: tuple[str, ...] = (),
    out: Path = Path("runs/figures"),
    outside: Path = Path(".venv-lowest"),
    docs: Path = DOCS,
    dry_run: bool = False,
) -> None:
    """`zoo` holds RL Baselines3 Zoo's agents, and `outside` is an environment with the suites."""
    chosen = [each for each in blocks(docs) if not only or each.section in only]
    if unknown := set(only) - {each.section for each in chosen}:
        sys.exit(f"no section is called {min(unknown)!r}; --dry-run lists them")
    left = [each for each in chosen if not (out / f"{each.name}.txt").exists()]
    if dry_run:
        print(*(f"# {each.section}\n{each.commands}" for each in left), sep="\n")
        return
    if any("$ZOO" in each.commands for each in left) and not (zoo and zoo.is_dir()):
        sys.exit("give --zoo, a folder with the agents that docs/results.md names")
    if any("$PUSHT" in each.commands for each in left) and not (pusht and pusht.exists()):
        sys.exit("give --pusht, the recordings of Push-T that docs/results.md names")
    if any(OUTSIDE.search(each.commands) for each in left) and not outside.is_dir():
        sys.exit(f"{outside} is missing; `make figures` installs it")
    for block in left:
        print(f"# {block.section}", file=sys.stderr, flush=True)
        programs = (
            outside / "bin" if OUTSIDE.search(block.commands) else Path(sys.executable).parent
        )
        path = f"{programs.absolute()}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-e", "-c", block.commands],
            env=os.environ | {"PATH": path, "ZOO": str(zoo), "PUSHT": str(pusht)},
            stdout=subprocess.PIPE,
        )
        if done.returncode:
            sys.exit(f"a command of {block.section!r} failed; the same call carries on from there")
        write_bytes(out / f"{block.name}.txt", done.stdout)
    for block in chosen:
        print(f"# {block.section}\n\n{(out / f'{block.name}.txt').read_text()}")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
