"""`gama`, `anchored` and fine-tuning as `Method`s. TensorFlow starts only when one is fitted."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from dail.core.startup import start_tensorflow
from dail.maps.gama import EARLIER_STAGES
from dail.method_base import Fitted, Method, Setup, Stage, TransferData

if TYPE_CHECKING:
    from dail.maps.gama.fit import Aligner


def aligner(data: TransferData) -> "Aligner":
    """This process's one for the run."""
    start_tensorflow()
    from dail.maps.gama.fit import Aligner

    return data.once(Aligner)


class AnchoredMethod(Method):
    """GAMA made dependable by the effector: see `dail.maps.alignment.anchored` for the losses."""

    trains_networks = True
    several_effectors = True

    def is_default(self, setup: Setup) -> bool:
        return setup.is_between_effectors

    def why_not(self, setup: Setup) -> str | None:
        return setup.no_effectors or setup.no_policy or setup.no_proxy_episodes

    def first_stages(self, data: TransferData) -> dict[str, Stage]:
        """The proxy policy and the models that the maps are trained through."""
        return {" ".join(each): partial(_fit_earlier, *each) for each in EARLIER_STAGES}

    def fit(self, data: TransferData) -> Fitted:
        return aligner(data).align("anchored")


class GamaMethod(AnchoredMethod):
    """The published method: cloning and adversarial losses, and a dynamics loss."""

    def why_not(self, setup: Setup) -> str | None:
        """See `Method`. It alone does without the learner's effector."""
        return (
            setup.no_effectors if setup.is_same_body else setup.no_policy or setup.no_proxy_episodes
        )

    def first_stages(self, data: TransferData) -> dict[str, Stage]:
        """Those of `anchored`, and each of its own starts."""
        tries = 0 if data.learner.has("gama") else data.settings.maps.tries
        starts: dict[str, Stage] = {
            f"start {index}": partial(_try_start, index) for index in range(tries)
        }
        return super().first_stages(data) | starts

    def fit(self, data: TransferData) -> Fitted:
        return aligner(data).align("gama")


class FinetunedMethod(Method):
    """A residual on `anchored`'s policy, rewarded by a discriminator."""

    several_effectors = True

    def fit(self, data: TransferData) -> Fitted:
        start = aligner(data).align("anchored")
        from dail.maps.gama.finetune import finetune

        steps = start.learner_steps + data.settings.finetune_steps
        return replace(finetune(data.expert, data.learner, start.controller), learner_steps=steps)


def _fit_earlier(domain: str, part: str, data: TransferData) -> None:
    aligner(data).fit_earlier(domain, part)


def _try_start(index: int, data: TransferData) -> None:
    aligner(data).try_start(index)
