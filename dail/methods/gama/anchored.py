"""`anchored`: GAMA made dependable. `dail.methods.gama.anchored_graph` has the losses."""

from dail.methods import Fitted
from dail.methods.gama.method import align
from dail.methods.workspace import Workspace


def fit(work: Workspace) -> Fitted:
    """Train the maps with the anchor, dynamics and effect losses."""
    return align(work, "anchored", work.settings.maps.anchored_adversarial)
