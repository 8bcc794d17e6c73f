"""Which run folders are copies of one run, and which scenarios only share a name."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dail.core import runs
from dail.core.storage import read_json

log = logging.getLogger(__name__)


class Run(NamedTuple):
    """A finished run. `methods` are the rows of its `results` that no other copy stands for."""

    folder: Path
    title: str
    results: dict[str, Any]
    identity: dict[str, Any]
    methods: list[str]


def distinct_runs(folders: Sequence[Path]) -> list[Run]:
    """The runs in `folders`. Of rows with one scenario, seed and settings, the longest counts.

    Scenarios that differ but have one name get a number after it.
    """
    variants: dict[str, list[Mapping]] = {}
    found: list[tuple[Run, int]] = []
    rows: dict[tuple[str, str], list[Run]] = {}
    for folder in folders:
        results = read_json(folder / runs.RESULTS)
        record = runs.read_run(folder) if (folder / runs.RUN).exists() else {"identity": {}}
        known = variants.setdefault(results["scenario"], [])
        if not any(_same_scenario(record, each) for each in known):
            known.append(record)
        number = next(index for index, each in enumerate(known) if _same_scenario(record, each))
        run = Run(folder, results["scenario"], results, record["identity"], [])
        found.append((run, number))
        settings = {**run.identity.get("settings", {}), "episodes": None}
        alike = [run.title, number, results["seed"], settings, bool(run.identity.get("alignment"))]
        alike += [record.get("sources", {}).get("the alignment"), run.identity == {} and results]
        for method in results["success"]:
            rows.setdefault((json.dumps(alike, sort_keys=True), method), []).append(run)
    repeats: dict[Path, Path] = {}
    for (_, method), copies in rows.items():
        best = max(copies, key=lambda run: run.results["success"][method]["episodes"])
        best.methods.append(method)
        repeats |= {each.folder: best.folder for each in copies if each is not best}
    for repeat, kept in repeats.items():
        log.warning("note: %s repeats rows of %s, and each counts once", repeat, kept)
    return [
        run._replace(title=f"{run.title} #{number + 1}") if len(variants[run.title]) > 1 else run
        for run, number in found
    ]


def _same_scenario(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Runs of the first release record no sources; only their folders tell two projects apart."""
    by_sources = "sources" in one and "sources" in other

    def made_of(record: Mapping[str, Any]) -> list:
        identity = runs.portable(record["identity"]) | {"settings": None, "alignment": None}
        if by_sources:
            files = record.get(runs.DATA_FILES, {})
            return [identity, record["sources"] | {"the alignment": None}, files]
        return [identity, [each and each["folder"] for each in record.get("recipes", {}).values()]]

    return made_of(one) == made_of(other)
