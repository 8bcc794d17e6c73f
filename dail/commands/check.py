"""`dail check`."""

from dail.commands.arguments import ScenarioName
from dail.commands.output import only_our_output
from dail.core.settings import Group, Natural


class Check(Group):
    scenario: ScenarioName
    """A built-in name or a TOML file."""
    steps: Natural = 200
    """Steps of random play in each domain, to compare them. With 0, each takes a single step."""

    def run(self) -> None:
        from dail.runs.transfer.check import check
        from dail.scenarios.file import load_scenario

        with only_our_output():
            lines = check(load_scenario(self.scenario), self.steps)
        print(*lines, "ok", sep="\n")
