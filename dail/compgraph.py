"""The computation graph: both domains' networks, their compiled steps, and their save groups.

`graph[domain]` maps names to modules:

| name | what | when |
|---|---|---|
| policy | actor, critic and their targets; or PPO's policy and value | always |
| dynamics | a model of the domain | unless `with_dynamics` is false |
| tracking | the robot's model and its tracker | with a `layout` in the domain's entry of `env` |
| models | `shadow`'s models of the expert | the same, expert |
| readout | the effector, read from an observation | the same, expert |
| gama | state map, action map, discriminator | `is_transfer`, learner |
| anchored | the same for `anchored` | `is_transfer` with both layouts, learner |
"""

from dail.maps.compgraph import build_compgraph
from dail.nn.placeholders import CompGraph, get_ddpg_ph, shapes_of

__all__ = ["CompGraph", "build_compgraph", "get_ddpg_ph", "shapes_of"]
