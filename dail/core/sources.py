"""What a run was made from: a digest of each file of code and of each robot model.

Recorded:

- your modules for the environment and the expert, and those of yours that they import; comments and
  layout do not count;
- an installed package that provides either, as a whole;
- an MJCF with its includes, meshes and textures;
- models (`.xml`, `.urdf`, `.yaml`) that your code or `kwargs` name, and weights that an expert's
  code names;
- every other file that your environment or expert opens in Python, such as a calibration;
- recordings, the expert's weights, and a reused alignment.

Not recorded:

- Gymnasium's and dail's own environments, whose ids have versions;
- a package's dependencies;
- files that change while the robot runs, as a log does;
- environment variables, and the state of real hardware;
- files that only C code opens, under a name that is computed.

A folder of release `958b76a` has no record. The next command on it says so, and begins one.
"""

import ast
import hashlib
import importlib.util
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from dail.core.locations import is_own, way_to

Sources = dict[str, str]  # a name that holds wherever the project lies, and a digest

# Files that code may name, and that libraries open in C, where `data_files` cannot see it.
MODELS = (".xml", ".mjcf", ".urdf", ".yaml", ".yml")
WEIGHTS = (".npy", ".npz", ".pt", ".pth", ".pkl", ".onnx", ".safetensors", ".zip")
_SETTINGS = (".json", ".toml", ".ini", ".cfg", ".csv", ".txt", ".h5", ".hdf5")
# An environment of these gets a new version number when its behaviour changes.
_VERSIONED = {"dail", "gymnasium", "gymnasium_robotics", "builtins", "typing", "abc", "__main__"}
_XML_COMMENT = re.compile(rb"<!--.*?-->", re.DOTALL)
_XML_FILE = re.compile(r"""\b(file\w*|meshdir|texturedir|assetdir)\s*=\s*["']([^"']+)["']""")


def digest(*contents: bytes) -> str:
    """A short SHA-256 of `contents`."""
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


def owned_by(domain: str, sources: Mapping[str, str]) -> Sources:
    """`sources` under names that say whose they are, such as "the learner's robot.xml"."""
    return {f"the {domain}'s {name}": value for name, value in sources.items()}


def changed(stored: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The names of what differs. Those that only one has are named only if nothing else differs."""
    names = [name for name in {**stored, **now} if stored.get(name) != now.get(name)]
    return [name for name in names if name in stored and name in now] or names


def model_files(path: Path) -> list[Path]:
    """A robot model, with its includes, meshes and textures, wherever they lie."""
    found, folders = [path], [""]
    for _ in range(2):  # a later include may set the folder of an earlier one's meshes
        for file in filter(lambda each: _is_xml(each, path), found):
            for key, name in _XML_FILE.findall(os.fsdecode(_xml(file))):
                if key.endswith("dir"):
                    folders += [name] * (name not in folders)
                    continue
                starts = (each.parent / sub for each in (path, file) for sub in folders)
                places = dict.fromkeys(Path(os.path.normpath(start / name)) for start in starts)
                found += [each for each in places if each.is_file() and each not in found]
    return found


def model_sources(path: Path) -> Sources:
    """Digests of `model_files`. Comments and line ends do not count."""
    return {
        way_to(file, path.parent): digest(
            b" ".join(_xml(file).split()) if _is_xml(file, path) else file.read_bytes()
        )
        for file in model_files(path)
    }


def code_files(modules: Iterable[str]) -> dict[str, Path]:
    """The files of these `modules`, and of all they import, that are the user's own."""
    found: dict[str, Path] = {}
    waiting = list(modules)
    for module in waiting:
        for name, file in _files_of(module):
            if name not in found and is_own(file):
                found[name] = file
                waiting += _imports(name, file)
    return found


def code_sources(modules: Iterable[str], suffixes: tuple[str, ...] = MODELS) -> Sources:
    """Digests of `code_files`, and of the files with these `suffixes` that they name.

    Comments and layout do not count. An installed package has one digest for all of its code.
    """
    modules = [name for name in modules if name.partition(".")[0] not in _VERSIONED]
    sources: Sources = {}
    for top in sorted({name.partition(".")[0] for name in modules}):
        for _, file in _files_of(top):
            if not is_own(file):
                files = sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]
                sources[f"package {top}"] = digest(*map(Path.read_bytes, files))
    for name, file in code_files(modules).items():
        sources[name] = digest(ast.unparse(_parsed(file)).encode())
        sources |= named_sources(_constants(file), file.parent, suffixes)
    return sources


def named_sources(values: Iterable, folder: Path, suffixes: tuple[str, ...] = MODELS) -> Sources:
    """Digests of the files that any of `values` name, from `folder` or one just below it."""
    sources: Sources = {}
    for file in _named_files(values, folder, suffixes):
        sources |= model_sources(file) if _is_xml(file) else {file.name: digest(file.read_bytes())}
    return sources


def project_files(modules: Iterable[str], values: Iterable, folder: Path) -> list[Path]:
    """What another machine needs of a project: `code_files`, and what they and `values` name."""
    files = list(code_files(modules).values())
    named = list(_named_files(values, folder, MODELS + WEIGHTS + _SETTINGS))
    for file in files:
        named += _named_files(_constants(file), file.parent, MODELS + WEIGHTS + _SETTINGS)
    return files + [
        part for each in named for part in (model_files(each) if _is_xml(each) else [each])
    ]


def _named_files(values: Iterable, folder: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    for value in values:
        if isinstance(value, dict | list | tuple):
            inner = value.values() if isinstance(value, dict) else value
            yield from _named_files(inner, folder, suffixes)
        elif isinstance(value, str) and value.lower().endswith(suffixes):
            places = (start / value for start in (folder, Path.cwd(), *sorted(folder.glob("*/"))))
            yield from islice(filter(os.path.isfile, places), 1)


def _constants(file: Path) -> list:
    return [node.value for node in ast.walk(_parsed(file)) if isinstance(node, ast.Constant)]


def _is_xml(file: Path, main: Path | None = None) -> bool:
    return file == main or file.suffix.lower() in MODELS[:3]


def _xml(file: Path) -> bytes:
    return _XML_COMMENT.sub(b"", file.read_bytes())


def _parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError:  # in a module that is imported late, or never
        return ast.Module([], [])


def _files_of(module: str) -> Iterator[tuple[str, Path]]:
    """What importing `module` would run, found without running it."""
    top, *rest = module.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return
    homes = [Path(each).parent for each in (spec and spec.submodule_search_locations) or ()]
    homes = homes or (
        [Path(spec.origin).parent] if spec and spec.origin and spec.has_location else []
    )
    for depth in range(len(rest) + 1):
        stem = "/".join([top, *rest[:depth]])
        for name in (f"{stem}/__init__.py", f"{stem}.py"):
            yield from (
                (name, (home / name).resolve()) for home in homes if (home / name).is_file()
            )


def _imports(name: str, file: Path) -> Iterator[str]:
    for node in ast.walk(_parsed(file)):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = name.split("/")[: -node.level] if node.level else []
            module = [*above, *filter(None, [node.module])]
            yield from (".".join([*module, each.name]) for each in node.names)
