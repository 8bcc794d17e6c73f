"""`shadow` as a `Method`."""

from dail.core.startup import start_tensorflow
from dail.method_base import Fitted, RetargetingMethod, Setup, TransferData


def _demonstrate(data: TransferData) -> int:
    return len(data.expert.demonstrations)


def _play(data: TransferData) -> int:
    return len(data.expert.random_episodes)


class ShadowMethod(RetargetingMethod):
    """For any expert that can be modelled: a state map with memory."""

    trains_networks = True
    several_effectors = True
    first_episodes = _demonstrate, _play

    def is_default(self, setup: Setup) -> bool:
        return setup.is_between_effectors

    def source(self, data: TransferData) -> Fitted:
        start_tensorflow()
        from dail.references.shadow.fit import fit_shadow

        return fit_shadow(data.expert, data.learner.layout, data.body)
