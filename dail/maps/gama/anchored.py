"""`anchored`: GAMA made dependable. `dail.maps.alignment.anchored` has the losses."""

from dail.experience.workspace import Workspace
from dail.maps.gama.method import align
from dail.method_table import Fitted


def fit(work: Workspace) -> Fitted:
    """Train the maps with the anchor, dynamics and effect losses."""
    return align(work, "anchored", work.settings.maps.anchored_adversarial)
