"""`dail sweep`."""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from dail.commands.arguments import Pairs, Repeated, flattened, toml_values
from dail.commands.output import only_our_output
from dail.core.settings import Count, Episodes, Group, Natural, Processes


class Sweep(Group):
    scenarios: Annotated[Positional[list[str]], arg(metavar="SCENARIO ...")]
    """Built-in names or TOML files."""
    out: Path
    """A folder for the run folders. Finished runs in it are skipped."""
    seeds: Count = 3
    """How many seeds."""
    first_seed: Natural = 0
    """The first of them."""
    method: Repeated = []
    """As for `dail transfer`."""
    episodes: Episodes = 200
    """Evaluation episodes in each run."""
    learner_steps: Annotated[list[Count], arg(metavar="N ...")] = []
    """Caps on the learner's steps; each is tried."""
    vary: Pairs = []
    """Settings of `dail transfer`, each with a list of values: tracker.history=[2,4]."""
    jobs: Processes | None = None
    """Runs at once. Default: one for each usable core."""
    copies: Processes | None = None
    """Copies of the environment in each run. With 1, for a real robot, the runs go one by one."""
    ray: Annotated[str | None, arg(metavar="ADDRESS")] = None
    """Run on this Ray cluster."""

    def run(self) -> None:
        from dail.evaluation.report import summary_text
        from dail.runs.sweeps.job import plan_jobs
        from dail.runs.sweeps.run import run_sweep

        grid = toml_values(self.vary, "--vary")
        if self.learner_steps:
            grid["learner_steps"] = self.learner_steps
        seeds = range(self.first_seed, self.first_seed + self.seeds)
        fixed = {"method": flattened(self.method), "episodes": self.episodes}
        fixed |= {"copies": self.copies} if self.copies else {}
        with only_our_output():
            jobs = plan_jobs(self.scenarios, seeds, grid, fixed, self.out)
            run_sweep(jobs, self.jobs, self.ray)
        print(summary_text([job.folder for job in jobs]))
