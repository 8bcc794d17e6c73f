"""`dail check`: everything about a scenario that can be refused before training."""

from dail.evaluation.scores import probe
from dail.scenarios.domains import Domain, blaming, named_policy, open_domains
from dail.scenarios.file import Scenario


def probe_domain(scenario: Scenario, domain: Domain) -> None:
    """Take one step, unless recordings stand in for stepping."""
    if not domain.recordings:
        with blaming(scenario, domain.name):
            probe(domain.live)


def check(scenario: Scenario) -> list[str]:
    """Raise an `InputError`, or return a line about each domain."""
    with open_domains(scenario, copies=1) as domains:
        named_policy(scenario, domains[0])
        for domain in domains:
            probe_domain(scenario, domain)
        return [
            f"{domain.name}: {domain.recipe.name if domain.recipe else 'recordings'}, "
            f"{domain.spec.observation_dim} observation, {domain.spec.goal_dim} goal and "
            f"{domain.spec.action_dim} action columns, {domain.spec.horizon} steps"
            for domain in domains
        ]
