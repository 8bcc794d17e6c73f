"""Which save group a stored part belongs to, and where a run folder keeps it."""

from pathlib import Path

GROUPS = ("expert", "learner", "alignment")
ALIGNMENTS = ("gama", "anchored")  # the maps between two robots; all else is about one of them


def group_of(domain: str, part: str) -> str:
    """The group of the domain's module or data called `part`."""
    return "alignment" if domain == "learner" and part in ALIGNMENTS else domain


def part_file(folder: Path, group: str, part: str) -> Path:
    """An alignment's files lie among the learner's."""
    return folder / ("expert" if group == "expert" else "learner") / f"{part}.safetensors"


def stored_parts(folder: Path, group: str) -> list[str]:
    """The parts of `group` that the run in `folder` holds."""
    home = part_file(folder, group, "").parent
    names = sorted(path.stem for path in home.glob("[!.]*.safetensors"))
    return [name for name in names if group_of(home.name, name) == group]
