"""`anchored`: GAMA made dependable. `dail.methods.gama.anchored_graph` has the losses."""

from dail.core.episodes import transitions
from dail.methods import Fitted
from dail.methods.gama.method import Needs, align, dynamics
from dail.methods.gama.proxy import play_as_proxy, proxy_episodes
from dail.methods.workspace import Rng, Workspace
from dail.nn.fitting import fit_regressor
from dail.scenarios.domains import Domain


def fit(work: Workspace) -> Fitted:
    """Train the maps with the anchor, dynamics and effect losses."""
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
