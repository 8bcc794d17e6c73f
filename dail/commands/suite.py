"""`dail suite`."""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from dail.commands.arguments import Repeated, flattened
from dail.commands.output import only_our_output
from dail.core.settings import Count, Episodes, Group, Natural, Processes


class Suite(Group):
    scenarios: Annotated[Positional[list[str]], arg(metavar="SCENARIO ...")]
    """Built-in names or TOML files whose domains name a suite."""
    out: Path
    """A folder for the run folders. Finished runs in it are kept."""
    tasks: Repeated = []
    """Default: all of the suite's."""
    arms: Repeated = []
    """The learner's arms, in place of each scenario's own."""
    seeds: Count = 3
    """How many seeds. Each makes one alignment for each scenario."""
    first_seed: Natural = 0
    """The first of them."""
    method: Repeated = []
    """Default: direct."""
    episodes: Episodes = 10
    """Evaluation episodes for each task and seed."""
    baselines: bool = True
    """Evaluate the ik baseline too."""
    rotations: bool = True
    """Transfer the rotations that both domains name."""
    copies: Count = 1
    """Episodes side by side. More are faster where an environment is cheap to make."""
    jobs: Processes | None = None
    """Runs at once. Default: one for each usable core."""

    def run(self) -> None:
        from dail.runs.sweeps.suite import run_suite

        seeds = range(self.first_seed, self.first_seed + self.seeds)
        settings = {"method": flattened(self.method) or ["direct"], "episodes": self.episodes}
        settings |= {"only_baselines": ["ik"], "copies": self.copies}
        settings |= self.model_dump(include={"baselines", "rotations"}, exclude_defaults=True)
        with only_our_output():
            text = run_suite(
                self.scenarios,
                flattened(self.tasks),
                seeds,
                settings,
                self.out,
                self.jobs,
                flattened(self.arms),
            )
        print(text)
