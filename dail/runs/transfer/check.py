"""`dail check`: everything about a scenario that can be refused, or warned of, before training."""

from dail.core.episodes import Episode
from dail.envs.spaces import unread_keys
from dail.evaluation.scores import probe
from dail.experts.loading import named_policy
from dail.robots.guard import SUCCESS_KEYS
from dail.runs.transfer.compare import compare
from dail.runs.transfer.first_steps import check_log
from dail.runs.transfer.watching import watched
from dail.scenarios.domains import Domain, blaming, open_domains
from dail.scenarios.file import Scenario

_WATCHED = 10  # episodes of an expert that needs its images


def probe_domain(scenario: Scenario, domain: Domain) -> Episode | None:
    """Take one step, unless recordings stand in for stepping."""
    with blaming(scenario, domain.name):
        return None if domain.recordings else probe(domain.live)


def check(scenario: Scenario, steps: int = 0) -> list[str]:
    """Raise an `InputError`, or return a line about each domain.

    With `steps`, each robot plays for that many, and lines about what does not fit follow.
    """
    with open_domains(scenario, copies=1) as domains:
        policy = named_policy(scenario, domains[0])
        expert, policy = (
            watched(domains[0], policy, 0, count=_WATCHED) if steps else (domains[0], policy)
        )
        domains = expert, domains[1]
        if steps and domains[1].recipe and domains[1].recipe.cameras:
            from dail.runs.transfer.cameras import settle_cameras  # it needs OpenCV

            domains = domains[0], settle_cameras(scenario, domains[1], 0)
        lines = [line for each in domains for line in _lines(each, probe_domain(scenario, each))]
        if steps and domains[1].recordings and domains[1].sampler:
            with blaming(scenario, "learner"):
                check_log(domains[1])
        if not domains[1].layout.has_effector:
            return [*lines, "note: with no learner `effector`, the domains are not compared"]
        estimated = scenario.learner.frame == "auto"
        if not steps:
            return lines
        in_suite = bool(scenario.expert.suite and scenario.learner.suite)
        return lines + compare(*domains, policy, steps, estimated=estimated, in_suite=in_suite)


def _lines(domain: Domain, first_step: Episode | None) -> list[str]:
    spec = domain.spec
    lines = [
        f"{domain.name}: {domain.recipe.name if domain.recipe else 'recordings'}, "
        f"{spec.observation_dim} observation, {spec.goal_dim} goal and "
        f"{spec.action_dim} action columns, {spec.horizon} steps"
    ]
    if (
        domain.sampler
        and not domain.score
        and (keys := unread_keys(domain.sampler.robot.env.observation_space, spec))
    ):
        lines.append(
            f"note: the {domain.name}'s {', '.join(keys)} is not read. Of a goal dict, other keys "
            "are read once the scenario names one, and an image once an object has it as `camera`"
        )
    if first_step and first_step.successes is None and not domain.is_driver:
        lines.append(
            f"note: the {domain.name}'s first info has none of {', '.join(SUCCESS_KEYS)}; unless a "
            "later one does, its score is the return"
        )
    return lines + [f"note: {text}" for text in domain.notes]
