"""`dail describe`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field
from tyro.conf import Positional, arg

from dail.commands.arguments import Pairs, toml_values
from dail.commands.output import only_our_output
from dail.core.settings import Group, Natural

_RECORDINGS = (".hdf5", ".h5", ".zarr", ".csv", ".npz")  # so that a wrong path is named as one


class Describe(Group):
    env: Annotated[Positional[str], arg(metavar="ENV")]
    """A Gymnasium id; module:Id imports the module first. Or the path of a recording."""
    kwargs: Pairs = []
    """Keyword arguments for the environment, as in links=3."""
    steps: Annotated[int, Field(ge=300)] = 1500
    """Steps of random play. About as many follow, to try the gripper and touch objects."""
    seed: Natural = 0
    """Decides the play."""

    def run(self) -> None:
        with only_our_output():
            table = self._draft()
        print(table)

    def _draft(self) -> str:
        path = Path(self.env)
        if path.exists() or path.suffix.lower() in _RECORDINGS:
            from dail.evaluation.recorded_draft import draft_of_recording

            return draft_of_recording(path)
        from dail.envs.making import Recipe
        from dail.evaluation.draft import draft_table

        recipe = Recipe(self.env, toml_values(self.kwargs, "--kwargs"), str(Path.cwd()))
        return draft_table(recipe, self.steps, self.seed)
