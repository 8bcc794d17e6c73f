"""`dail report`: tables over runs, as Markdown and CSV, with pictures."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import bootstrap

from dail.core import runs
from dail.core.errors import InputError
from dail.core.storage import new_folder
from dail.evaluation.distinct import distinct_runs
from dail.evaluation.scores import share_of

# Runs that differ only in these belong to one line of the table.
_REPEATS = ("seed", "episodes")
_TEXTS = ("scenario", "settings", "method")


def load_runs(folders: Sequence[Path]) -> pd.DataFrame:
    """One row for each run and method."""
    found = sorted({path.parent.resolve() for folder in folders for path in _results_under(folder)})
    rows = []
    for folder, title, results, identity, methods in distinct_runs(found):
        settings = dict(_leaves(identity.get("settings", {})))
        if identity.get("alignment"):
            settings["alignment"] = "reused"
        cap = settings.pop("learner_steps", 0)
        home = results["success"].get("expert", {})
        rows += [
            {
                "scenario": title,
                "settings": " ".join(f"{k}={v}" for k, v in settings.items() if k not in _REPEATS),
                "cap": cap,
                "method": method,
                "seed": results["seed"],
                "rate": _number(row["rate"]),
                "mean_return": _number(row.get("mean_return")),
                "of_expert": _number(share_of(row, home)),
                "episodes": row["episodes"],
                "learner_steps": results.get("steps_by_method", {}).get(method, np.nan),
                "chosen": method == results["chosen"],
                "seconds": results["seconds"],
                "folder": str(folder),
            }
            for method, row in results["success"].items()
            if method in methods
            if row["rate"] is not None or row.get("mean_return") is not None
        ]
    if not rows:
        raise InputError("there is no finished run with a score; give folders of evaluated runs")
    return pd.DataFrame(rows)


def _number(value: float | None) -> float:
    return np.nan if value is None else value


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Mean and worst seed, with a 95% bootstrap interval of the mean over seeds.

    The `score` is the success rate or, where an environment reports no success, the return.
    """
    table = table.assign(
        score=np.where(table["rate"].isna(), "return", "success"),
        rate=table["rate"].fillna(table.get("mean_return", np.nan)),
    )
    groups = table.groupby(["scenario", "settings", "cap", "method"], sort=False)
    return groups.agg(
        score=("score", "first"),
        seeds=("rate", "size"),
        mean=("rate", "mean"),
        low=("rate", lambda rates: _interval(rates)[0]),
        high=("rate", lambda rates: _interval(rates)[1]),
        worst=("rate", "min"),
        of_expert=("of_expert", "mean"),
        learner_steps=("learner_steps", "mean"),
    ).reset_index()


def summary_text(folders: Sequence[Path]) -> str:
    """The Markdown table over the runs in `folders`."""
    return _markdown(summarise(load_runs(folders))) + _unfinished(folders)


def write_report(folders: Sequence[Path], out: Path | None) -> str:
    """Write the report into a new folder, and return the text to print."""
    from dail.evaluation.plots import draw_all

    table = load_runs(folders)
    if out is None:
        names = (f"report-{number}" if number > 1 else "report" for number in itertools.count(1))
        out = next(folders[0] / name for name in names if not (folders[0] / name).exists())
    elif out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder; choose another --out")
    summary = summarise(table)
    scores = _markdown(summary) + _unfinished(folders)
    with new_folder(out) as scratch:
        for name, frame in (("runs", table), ("summary", summary)):
            frame.map(_as_cell).to_csv(scratch / f"{name}.csv", index=False, float_format="%.6g")
        drawn = draw_all(table, summary, scratch)
        pictures = "\n\n".join(f"![{path.stem}]({path.name})" for path in drawn)
        text = f"# Scores\n\n{scores}\n\n{pictures}\n"
        (scratch / "report.md").write_text(text, "utf-8")
    return f"{scores}\n\nwrote {out}"


def _results_under(folder: Path) -> list[Path]:
    found = [each / runs.RESULTS for each in _holding(folder, runs.RESULTS)]
    if not (found or _holding(folder, runs.RUN)):
        raise InputError(f"{folder} holds no finished run; give the --out of a transfer or a sweep")
    return found


def _holding(folder: Path, name: str) -> list[Path]:
    """The run folders at or below `folder` that have a file of this `name`."""
    if (folder / runs.RUN).is_file() or (folder / runs.RESULTS).is_file():
        return [folder] * (folder / name).is_file()
    found = (path.parent for path in folder.rglob(name))
    return [each for each in found if each.name != "expert-training" and each.name[0] != "."]


def _unfinished(folders: Sequence[Path]) -> str:
    """A mean over the seeds that did not crash would look better than it is."""
    begun = {each for folder in folders for each in _holding(folder, runs.RUN)}
    names = [_plain(str(each)) for each in sorted(begun) if not (each / runs.RESULTS).is_file()]
    return f"\n\nBegun and not finished, so in no row: {', '.join(names)}" if names else ""


def _leaves(settings: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        yield from (
            _leaves(value, f"{above}{key}.") if isinstance(value, dict) else [(above + key, value)]
        )


def _interval(rates: pd.Series) -> tuple[float, float]:
    if len(rates) < 2:
        return np.nan, np.nan
    rng = np.random.default_rng(0)
    return bootstrap(
        (rates,), np.mean, n_resamples=2000, method="percentile", rng=rng
    ).confidence_interval


def _as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula stays text."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def _plain(value: Any) -> Any:
    """Text stays text in Markdown."""
    if not isinstance(value, str):
        return value
    return re.sub(r"([\\`*<>|\[\]&!])", r"\\\1", " ".join(value.split()))


def _markdown(summary: pd.DataFrame) -> str:
    shown = summary.drop(columns=[name for name in ("settings", "cap") if not summary[name].any()])
    if (summary["score"] == "success").all():
        shown = shown.drop(columns="score")
    formats = [".0f" if name == "learner_steps" else ".3f" for name in shown]
    shown = shown.map(_plain).astype(object).where(shown.notna(), None)
    texts = [index for index, name in enumerate(shown) if name in _TEXTS]
    return shown.to_markdown(index=False, floatfmt=formats, missingval="", disable_numparse=texts)
