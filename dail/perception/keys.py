"""What cameras add to an observation, and why they may fail to."""

from enum import IntEnum
from pathlib import Path

SIGHT = "dail/sight"  # holds a `Fault`


class Fault(IntEnum):
    """Why the objects' columns cannot be acted on. They then keep their last values."""

    NONE = 0
    MISSING = 1
    ALIKE = 2
    COVERED = 3
    MOVED = 4
    FROZEN = 5
    UNCALIBRATED = 6

    def text(self, camera: str = "a camera", thing: str = "an object") -> str:
        """The cause, and in brackets the fix."""
        return (
            "",
            f"{thing} is not in sight (put it on the table, in view of {camera})",
            f"two things look like {thing} (take one away, or use markers)",
            f"{camera} shows nothing (uncover its lens, or switch the light on)",
            f"{camera} has moved since it was calibrated (put it back, or transfer again)",
            f"{camera} keeps sending the same image (check its cable)",
            f"{camera} is not calibrated (run dail transfer)",
        )[self]


def object_keys(index: int) -> tuple[str, str]:
    """Of the position, in metres, and of the rotation matrix of the `index`th object."""
    return f"dail/object{index}", f"dail/object{index}_rotation"


def perception_file(folder: Path) -> Path:
    """Where a run keeps its cameras' calibration and its objects' looks."""
    return folder / "perception.safetensors"
