"""The stage cache: what a run has collected and fitted, so that it does nothing twice."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dail.core import migrations
from dail.core.progress import show_wait
from dail.core.storage import read_json, write_bytes, write_json

MANIFEST = "stages.json"


@dataclass
class Stages:
    """A run folder's stages. Its manifest has each one's name, inputs and outputs.

    A stage and its outputs are called by their path without a suffix, as in "learner/tracking".

    Attributes:
        inputs: A digest of what the run is made from, which each new stage is marked with.
        scratch: A folder for locks, while other processes work on the same run.
    """

    folder: Path
    inputs: str | None = None
    scratch: Path | None = None

    def begin(self) -> None:
        """Write the manifest, before the first stage."""
        self._record({})

    def path(self, output: str) -> Path:
        """The file of an `output`."""
        return self.folder / f"{output}.safetensors"

    def outputs(self, prefix: str = "") -> list[str]:
        """What the finished stages made, as far as it is still there and starts with `prefix`."""
        listed = {name for stage in self._manifest().values() for name in stage["outputs"]}
        return sorted(n for n in listed if n.startswith(prefix) and self.path(n).exists())

    def has(self, output: str) -> bool:
        """Whether a finished stage made this `output`, and it is still there."""
        return output in self.outputs(output)

    def make(self, name: str, write: Callable[[], Any], also: Sequence[str] = ()) -> Path:
        """The file of the stage called `name`. Waits for another process that is making it.

        Args:
            write: Writes that file, if the stage is not finished.
            also: The other outputs that it writes.
        """
        outputs = [name, *also]
        with self._alone(name):
            if not all(map(self.has, outputs)):
                write()
                self._record({name: {"inputs": self.inputs, "outputs": outputs}})
        return self.path(name)

    def borrow(self, source: "Stages", output: str) -> None:
        """Take over an `output` of another run as it is, unless this run has it already."""
        self.make(output, lambda: write_bytes(self.path(output), source.path(output).read_bytes()))

    def predate_inputs(self) -> bool:
        """Whether any stage was made from other inputs than the run has now."""
        return any(stage["inputs"] != self.inputs for stage in self._manifest().values())

    def _manifest(self) -> dict[str, dict[str, Any]]:
        path = self.folder / MANIFEST
        return read_json(path)["stages"] if path.is_file() else migrations.stages_in(self.folder)

    def _record(self, stages: dict[str, dict[str, Any]]) -> None:
        with self._alone(MANIFEST):
            stages = dict(sorted((self._manifest() | stages).items()))
            write_json(self.folder / MANIFEST, {"stages": stages})

    @contextmanager
    def _alone(self, name: str) -> Iterator[None]:
        if self.scratch is None:
            yield
            return
        lock = FileLock(self.scratch / name.replace("/", "-"))

        def is_ours_within(seconds: float) -> bool:
            with suppress(Timeout):
                lock.acquire(seconds)
            return lock.is_locked

        show_wait(is_ours_within, "on other cores")
        try:
            yield
        finally:
            lock.release()
