"""Write docs/results.md and docs/speed.md from the data files in the folders of those names.

A data file has a `title`; what is measured, under `about`; its `commands` and `seeds`; and the
`output` that they gave at a `commit`. With `summed_up`, that is the last command's alone.
"""

import tomllib
from itertools import groupby
from pathlib import Path

import pandas as pd

HERE = Path(__file__).resolve().parent
PAGES = ("results", "speed")
SWEEP = ["method", "seeds", "mean", "low", "high", "worst", "of_expert", "learner_steps"]


def methods_side_by_side(table: str) -> str:
    """A sweep's `table` of success with a column for each method. Any other stays as it is."""
    header, *cells = (
        [cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()
    )
    rows = pd.DataFrame(cells[1:], columns=header)
    if header[-8:] != SWEEP or (rows["mean"].astype(float).abs() > 1).any():  # those are returns
        return table
    rows["cell"] = rows["mean"].where(
        rows["seeds"] == "1", rows["mean"] + " (" + rows["worst"] + ")"
    )
    rows["steps"] = pd.to_numeric(rows["learner_steps"])
    runs = header[:-8]
    wide = rows.pivot_table("cell", runs, "method", "first", sort=False).fillna("")
    wide["most learner steps"] = rows.groupby(runs)["steps"].max().map("{:,.0f}".format)
    return wide.reset_index().to_markdown(index=False, disable_numparse=True)


def as_markdown(output: str) -> str:
    """What commands printed: their tables as tables, and all else as plain text."""
    parts = []
    for is_table, lines in groupby(output.splitlines(), lambda line: line.startswith("|")):
        if text := "\n".join(lines).strip("\n"):
            parts.append(methods_side_by_side(text) if is_table else f"```text\n{text}\n```")
    return "\n\n".join(parts)


def section(figure: dict) -> str:
    """One data file's part of its page."""
    parts = [
        f"## {figure['title']}",
        figure["about"].strip(),
        f"```sh\n{figure['commands']}```",
        f"*Output at commit `{figure['commit']}`. Seeds: {figure['seeds']}.*",
        as_markdown(figure["output"]),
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
