"""What a scenario's `policy` names: a file, Python code or a run folder."""

from pathlib import Path

from dail.core.folders import policy_path
from dail.core.storage import load_arrays

SUFFIXES = (".zip", ".onnx")


def is_file(policy: str | Path) -> bool:
    """Whether `policy` names an expert file, and not a run folder or Python code."""
    return Path(policy).suffix.lower() in SUFFIXES and not Path(policy).is_dir()


def is_code(policy: str, folder: Path) -> bool:
    """Whether `policy` is `module:name`. Paths start at `folder`."""
    path = Path(policy)
    return ":" in policy and not (is_file(path) or path.is_absolute() or (folder / path).exists())


def reads_other_keys(path: Path) -> bool:
    """Whether the expert at `path` may need more of a goal dict than its three usual keys."""
    if not path.is_dir():
        return path.is_file()
    return bool(load_arrays(policy_path(path))[1]["spec"]["fields"]["form"])
