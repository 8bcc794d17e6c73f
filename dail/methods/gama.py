"""`gama`: the published method. `align` serves every method with memoryless maps."""

from collections.abc import Callable

from dail.agents.alignment import fit_alignment, measure_alignment
from dail.agents.fitting import fit_dynamics
from dail.checkpoint import restore_variables
from dail.domains import Domain
from dail.episodes import transitions
from dail.graphs.gama import Alignment
from dail.methods import Fitted
from dail.methods.proxy import play_as_proxy, proxy_actor, proxy_episodes
from dail.methods.workspace import Rng, Workspace, hold_out
from dail.policies.mapped import Mapped

# The earlier stages that an alignment reads: a domain, a module's name, and what fits it.
Needs = list[tuple[Domain, str, Callable[[Workspace, Domain], object]]]


def fit(work: Workspace) -> Fitted:
    return align(work, "gama", work.settings.maps.gama_adversarial, [])


def align(work: Workspace, name: str, gen_weight: float, also_needs: Needs) -> Fitted:
    compgraph = work.transfer_graph
    nets: Alignment = compgraph.graph["learner"][name]
    needs: Needs = [(work.expert, "policy", proxy_actor), (work.learner, "dynamics", dynamics)]

    def fit_maps(rng: Rng) -> dict[str, float]:
        for domain, part, stage in needs + also_needs:
            stage(work, domain)
            restore_variables(work.path(domain, part), compgraph.graph[domain.name][part])
        splits = [hold_out(proxy_episodes(work, each)) for each in (work.expert, work.learner)]
        (expert, expert_check), (learner, learner_check) = (map(transitions, s) for s in splits)
        fit_alignment(compgraph, name, expert, learner, gen_weight, rng)
        return measure_alignment(compgraph, name, expert_check, learner_check)

    diagnosis = work.fitted(work.learner, name, nets, fit_maps)
    mapped = Mapped(
        work.expert_policy,
        nets.state_map.export(),
        nets.action_map.export(),
        work.learner.layout.shared,
        nets.size,
        nets.action_map_sees_observation,
    )
    return Fitted(mapped, diagnosis)


def dynamics(work: Workspace, domain: Domain) -> None:
    def fit_model(rng: Rng) -> None:
        data = transitions(play_as_proxy(work, domain) + hold_out(proxy_episodes(work, domain))[0])
        fit_dynamics(work.compgraph, domain.name, data, work.settings.model, rng)

    work.fitted(domain, "dynamics", work.compgraph.graph[domain.name]["dynamics"], fit_model)
