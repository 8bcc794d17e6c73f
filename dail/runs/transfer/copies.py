"""Whether a transfer's episodes may run side by side. A run finds out once, and records it."""

from collections.abc import Mapping, Sequence

import numpy as np

from dail.controllers.behaviours import Acting
from dail.controllers.interface import Controller
from dail.sampling.sharing import (
    Verdict,
    calls_script,
    needs_trial,
    obey,
    shares_memory,
    try_copies,
)
from dail.scenarios.domains import Domain

COPIES = "copies found"  # in `run.json`: a verdict for each domain, and for the expert's "script"


def settle_copies(
    domains: Sequence[Domain], policy: Controller | None, known: Mapping[str, Verdict]
) -> dict[str, Verdict]:
    """Step as one what is shared, and return the verdicts. Those that are `known` stand."""
    verdicts = dict(known)
    for domain in domains:
        if domain.sampler and needs_trial(domain.sampler):
            if domain.name not in verdicts:
                verdicts[domain.name] = try_copies(domain.sampler)
            for sampler in filter(None, (domain.sampler, domain.proxy_sampler)):
                obey(sampler, verdicts[domain.name])
    samplers = [each for d in domains for each in (d.sampler, d.proxy_sampler) if each]
    if policy and calls_script(policy) and any(each.robot.lanes > 1 for each in samplers):
        if "script" not in verdicts:
            expert = domains[0]
            rng = np.random.default_rng(0)
            shown = expert.recordings or expert.live.here().episodes(Acting(policy), 2, rng)
            verdicts["script"] = "shared" if shares_memory(policy, shown) else "separate"
        for sampler in samplers if verdicts["script"] == "shared" else ():
            sampler.run_one_at_a_time()
    return verdicts
