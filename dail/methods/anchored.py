"""`anchored`: GAMA made dependable. `dail.graphs.anchored` has the losses."""

from dail.agents.fitting import fit_regressor
from dail.domains import Domain
from dail.episodes import transitions
from dail.methods import Fitted
from dail.methods.gama import Needs, align, dynamics
from dail.methods.proxy import play_as_proxy, proxy_episodes
from dail.methods.workspace import Rng, Workspace


def fit(work: Workspace) -> Fitted:
    needs: Needs = [(work.expert, "dynamics", dynamics), (work.expert, "readout", _readout)]
    return align(work, "anchored", work.settings.maps.anchored_adversarial, needs)


def _readout(work: Workspace, domain: Domain) -> None:
    """Where the effector is, from an observation that may hold only joint angles."""
    model, spec = work.compgraph.graph[domain.name]["readout"], domain.proxy_layout.spec

    def fit_model(rng: Rng) -> None:
        state = transitions(play_as_proxy(work, domain) + proxy_episodes(work, domain)).state
        observation, effector = state[:, : spec.observation_dim], state[:, spec.achieved]
        fit_regressor(model, observation, effector, work.settings.model, rng)

    work.fitted(domain, "readout", model, fit_model)
