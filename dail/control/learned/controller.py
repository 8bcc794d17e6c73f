"""How the learned body controller acts."""

from dataclasses import dataclass

from dail.control.arm import ReactiveController, Situation
from dail.controllers.network import Network
from dail.core.arrays import Array, join, namespace, no_longer_than


@dataclass(frozen=True, kw_only=True)
class LearnedController(ReactiveController):
    """A `network` from the `Situation`, with its distances in strides, to the action."""

    network: Network

    def drive(self, now: Situation) -> Array:
        size = self.effector_dim
        inputs = [now.robot, now.change, now.actions]
        inputs += self._in_strides(now.error[:, :size], now.step[:, :size], self.stride)
        if self.rotation:
            inputs += self._in_strides(now.error[:, size:], now.step[:, size:], self.turn_stride)
        return namespace(now.robot).tanh(self.network(join(*inputs)))

    def _in_strides(self, error: Array, step: Array, stride: float | None) -> list[Array]:
        return [no_longer_than(error / stride, self.error_limit), step / stride]
