"""`dail transfer`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from dail.commands.arguments import Repeated, ScenarioName, flattened
from dail.commands.output import only_our_output
from dail.config import Settings
from dail.core.settings import Episodes, Group, Processes
from dail.evaluation.tables import results_text


class _TransferArguments(Group):
    scenario: ScenarioName
    """A built-in name or a TOML file."""
    method: Repeated = []
    """Any of shadow, direct, replay, anchored, gama, grounded and pace, or a plug-in's name.
    Default: those of dail's own that apply."""
    out: Path | None = None
    """The run folder. Default: runs/SCENARIO-seedN."""
    alignment: Path | None = None
    """A finished transfer to the same learner robot, reused with no new learner steps."""
    task: str | None = None
    """For a scenario that names a suite: the task, in place of the file's own."""
    arm: str | None = None
    """The same for the learner's arm."""
    policy: Path | None = None
    """Your own expert, in place of the scenario's: a run folder, a .zip or an .onnx."""
    normalizer: Path | None = None
    """The vecnormalize.pkl of that .zip."""


class Transfer(Settings, _TransferArguments):
    episodes: Episodes | None = None  # type: ignore[assignment]
    """Episodes for each row of the table. Default: until its rate is known to within 0.05, and at
    most 200."""
    copies: Processes | None = None  # type: ignore[assignment]
    """Copies of the environment that each sampler steps in turn. Use 1 for a real robot.
    Default: as the run had; 8 in a new one."""
    spare_cores: Annotated[int, Field(ge=0, le=64)] | None = None  # type: ignore[assignment]
    """Other processes that may share the work, on dail's and Gymnasium's own simulations. They
    change no result. Default: one for each other core, up to three."""
    video: Path | None = None
    """A .gif or .mp4 to write, with expert and learner side by side. One that exists is kept."""

    def run(self) -> None:
        from dail.core.parallel import usable_cores
        from dail.runs.playback.video import check_format, film_transfer

        settings = self.model_dump(exclude={"method", "video"}, exclude_none=True)
        settings.setdefault("spare_cores", min(usable_cores() - 1, 3))
        if self.video:
            check_format(self.video)
        with only_our_output():
            from dail.runs.transfer.api import run_folder, transfer

            results = transfer(method=flattened(self.method), **settings)
        print(results_text(results))
        if self.video:
            folder = run_folder(self.out, results["scenario"], self.seed)
            with only_our_output():
                film_transfer(folder, self.video, self.seed)
