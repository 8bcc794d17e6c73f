"""`dail scenarios`."""

from dail.core.settings import Group


class Scenarios(Group):
    def run(self) -> None:
        from dail.scenarios.file import built_in

        for scenario in built_in():
            also = f" (also {', '.join(scenario.aliases)})" if scenario.aliases else ""
            print(f"{scenario.name:<22}{scenario.description}{also}")
