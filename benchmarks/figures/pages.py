"""Write docs/results.md and docs/speed.md from the data files in the folders of those names.

A data file has a `title`; what is measured, under `about`; its `commands` and `seeds`; and the
`output` that they gave at a `commit`. An `abridged` output was shortened and explained in writing.
"""

import tomllib
from itertools import groupby
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGES = ("results", "speed")


def as_markdown(output: str) -> str:
    """What commands printed: their tables as they are, and all else as plain text."""
    parts = []
    for is_table, lines in groupby(output.splitlines(), lambda line: line.startswith("|")):
        if text := "\n".join(lines).strip("\n"):
            parts.append(text if is_table else f"```text\n{text}\n```")
    return "\n\n".join(parts)


def section(figure: dict) -> str:
    """One data file's part of its page."""
    is_abridged = figure.get("abridged", False)
    source = "Abridged from the output as of" if is_abridged else "Output at"
    parts = [
        f"## {figure['title']}",
        figure["about"].strip(),
        f"```sh\n{figure['commands']}```",
        f"*{source} commit `{figure['commit']}`. Seeds: {figure['seeds']}.*",
        figure["output"].strip() if is_abridged else as_markdown(figure["output"]),
    ]
    return "\n\n".join(filter(None, parts))


def page(folder: Path) -> str:
    """The folder's `head.md`, and a section for each data file, in the order of their names."""
    figures = (tomllib.loads(each.read_text()) for each in sorted(folder.glob("*.toml")))
    note = f"<!-- Made by benchmarks/figures/pages.py from benchmarks/figures/{folder.name}. -->"
    head = (folder / "head.md").read_text().strip()
    return "\n\n".join([note, head, *map(section, figures)]) + "\n"


def write_pages(root: Path) -> None:
    """In the checkout at `root`."""
    for name in PAGES:
        (root / "docs" / f"{name}.md").write_text(page(root / "benchmarks" / "figures" / name))


if __name__ == "__main__":
    write_pages(HERE.parents[1])
