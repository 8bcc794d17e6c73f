"""Finding a project's files again after the project was copied or moved with its run folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from dail.core.locations import way_to
from dail.core.storage import read_json

RUN = "run.json"
_KEY = "projects"


def project_record(run: Path, project: Path) -> dict[str, dict[str, str]]:
    """For `run.json`: the way from `run` to the `project`, under every path that it has had."""
    earlier = read_json(run / RUN).get(_KEY, {}) if (run / RUN).is_file() else {}
    way = way_to(project.resolve(), run.resolve())
    known = [*earlier, *(str(was) for was, _ in _moves(run)), str(project.resolve())]
    return {_KEY: dict.fromkeys(known, way)}


def moved_file(run: Path, path: str) -> str:
    """Where the file is that had the absolute `path` when `run` was made."""
    return str(next(filter(Path.is_file, _places(run, Path(path))), path))


def moved_folder(run: Path, folder: str, reference: str) -> str:
    """The same for the `folder` in which the module of `module:name` was looked for."""
    top = reference.rpartition(":")[0].partition(".")[0]
    places = _places(run, Path(folder)) if top else ()
    holding = (each for each in places if (each / f"{top}.py").is_file() or (each / top).is_dir())
    return str(next(holding, folder))


def _places(run: Path, path: Path) -> Iterator[Path]:
    """In the project as it lies beside the run; where it was; and in the current folder."""
    ways = [(way_to(path, was), now) for was, now in _moves(run)]
    ways.sort(key=lambda each: len(each[0]))
    yield from (Path(os.path.normpath(now / way)) for way, now in ways[:1])
    yield path
    yield from (Path(os.path.normpath(Path.cwd() / way)) for way, _ in ways[:1])


def _moves(run: Path) -> list[tuple[Path, Path]]:
    """Each path that the project has had, and where it lies now if it moved with `run`."""
    run = run.resolve()
    ways = read_json(run / RUN).get(_KEY, {}) if (run / RUN).is_file() else {}
    return [(Path(was), run / way) for was, way in ways.items()]
