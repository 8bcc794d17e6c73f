"""`dail train`."""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from dail.commands.arguments import Pairs, toml_values
from dail.commands.output import only_our_output
from dail.config import TrainSettings
from dail.core.settings import Group, Processes
from dail.evaluation.tables import results_text


class _TrainArguments(Group):
    env: Annotated[Positional[str], arg(metavar="ENV")]
    """A Gymnasium id; module:Id imports the module first."""
    out: Path
    """The run folder."""
    kwargs: Pairs = []
    """Keyword arguments for the environment, as in links=3."""
    recordings: Annotated[list[Path], arg(metavar="PATH ...")] = []
    """Episodes with rewards, for --algo opposd."""


class Train(TrainSettings, _TrainArguments):
    copies: Processes | None = None  # type: ignore[assignment]
    """Copies of the environment that each sampler steps in turn. Use 1 for a real robot.
    Default: as the run had; 8 in a new one."""

    def run(self) -> None:
        from dail.envs.making import Recipe
        from dail.runs.training import train_expert

        settings = TrainSettings(
            **self.model_dump(include=set(TrainSettings.model_fields), exclude_defaults=True)
        )
        recipe = Recipe(self.env, toml_values(self.kwargs, "--kwargs"), str(Path.cwd()))
        with only_our_output():
            results = train_expert(recipe, self.out, settings, self.recordings)
        print(results_text(results))
