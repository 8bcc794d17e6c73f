"""`gama`: the published method. `align` serves every method with memoryless maps."""

from collections.abc import Callable

from dail.checkpoint import restore_variables
from dail.core.episodes import hold_out, transitions
from dail.methods import Fitted
from dail.methods.gama.controller import Mapped
from dail.methods.gama.graph import Alignment
from dail.methods.gama.proxy import play_as_proxy, proxy_actor, proxy_episodes
from dail.methods.gama.trainer import fit_alignment, measure_alignment
from dail.methods.workspace import Rng, Workspace
from dail.nn.fitting import fit_dynamics
from dail.scenarios.domains import Domain

# The earlier stages that an alignment reads: a domain, a module's name, and what fits it.
Needs = list[tuple[Domain, str, Callable[[Workspace, Domain], object]]]


def fit(work: Workspace) -> Fitted:
    """Train the maps with the paper's cloning and adversarial losses."""
    return align(work, "gama", work.settings.maps.gama_adversarial, [])


def align(work: Workspace, name: str, gen_weight: float, also_needs: Needs) -> Fitted:
    """Train or restore the alignment called `name`, and put the expert's policy between its maps.

    `gen_weight` weighs fooling the discriminator. `also_needs` are stages to fit first.
    """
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
    """Fit the domain's model on its play and its proxy episodes."""

    def fit_model(rng: Rng) -> None:
        data = transitions(play_as_proxy(work, domain) + hold_out(proxy_episodes(work, domain))[0])
        fit_dynamics(work.compgraph, domain.name, data, work.settings.model, rng)

    work.fitted(domain, "dynamics", work.compgraph.graph[domain.name]["dynamics"], fit_model)
