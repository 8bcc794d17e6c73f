"""What `gama` and `anchored` add to the computation graph."""

from collections.abc import Mapping

from dail.config import Settings
from dail.core.seeding import stream
from dail.maps.alignment.anchored import AnchoredAlignment
from dail.maps.alignment.graph import Alignment, alignment_steps, observation_dim
from dail.nn.mlp import frozen_if
from dail.nn.placeholders import CompGraph, Shapes
from dail.nn.regressor import Regressor


def add_networks(
    built: CompGraph, env: Mapping[str, Shapes], settings: Settings, is_transfer: bool
) -> None:
    """Add the expert's `readout` and, in a transfer, each alignment with its steps.

    A save group is stored by position, so the order here is part of its format.
    """
    if layout := env.get("expert", {}).get("layout"):
        sizes = observation_dim(env["expert"]), layout.position_dim
        rng = stream(settings.seed, "expert", "readout")
        with frozen_if(is_transfer):
            built.graph["expert"]["readout"] = Regressor(*sizes, settings.model, rng)
    if not is_transfer:
        return
    kinds: dict[str, type[Alignment]] = {"gama": Alignment}
    if all("layout" in shapes for shapes in env.values()):
        kinds["anchored"] = AnchoredAlignment
    for name, kind in kinds.items():
        nets = kind(env, settings.maps, stream(settings.seed, "learner", name))
        built.graph["learner"][name] = nets
        update, measure = alignment_steps(nets, built.graph, built.ph)
        built.targets["learner"] |= {name: update, f"{name}_error": measure}
