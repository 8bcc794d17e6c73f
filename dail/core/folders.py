"""Where a run folder keeps its policies, and the parts of each save group."""

from pathlib import Path

from dail.core.errors import InputError, unknown
from dail.core.storage import read_json

GROUPS = ("expert", "learner", "alignment")
ALIGNMENTS = ("gama", "anchored")  # the maps between two robots; all else is about one of them


def group_of(domain: str, part: str) -> str:
    """The group of the domain's module or data called `part`."""
    return "alignment" if domain == "learner" and part in ALIGNMENTS else domain


def part_file(folder: Path, group: str, part: str) -> Path:
    """An alignment's files lie among the learner's."""
    return folder / ("expert" if group == "expert" else "learner") / f"{part}.safetensors"


UNSTORED = ("random", "ik")  # rows of a table that have no policy file
CHOSEN = "chosen.json"  # names a run's policy until its table is written


def policy_file(folder: Path, method: str) -> Path:
    """Where a run folder keeps the policy of `method`."""
    return folder / "policies" / f"{method}.safetensors"


def policy_path(folder: Path, method: str | None = None) -> Path:
    """The existing file of `method`, or of the run's chosen method."""
    if method is None:
        records = [folder / name for name in ("results.json", CHOSEN) if (folder / name).is_file()]
        if not records:
            raise InputError(
                f"{folder} holds no finished run; give the --out of `dail train` or "
                "`dail transfer`, or run that command again to finish it"
            )
        method = str(read_json(records[0]).get("chosen"))
    stored = sorted(path.stem for path in (folder / "policies").glob("[!.]*.safetensors"))
    results = read_json(folder / "results.json") if (folder / "results.json").is_file() else {}
    if method not in [*stored, *UNSTORED] and method in results.get("success", ()):
        raise InputError(
            f"{policy_file(folder, method)} is missing; the command that made the run rebuilds it"
        )
    if method not in stored:
        raise unknown(f"policy in {folder}:", method, stored)
    return policy_file(folder, method)
