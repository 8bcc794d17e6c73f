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

`build_compgraph`'s first argument is a `dail.config.Settings` or a mapping of overrides. A domain
may add `goal_dim`, the state's last columns, which no map changes; `shapes_of(spec)` fills in every
optional key. The `type` is `"goal"` or `"no_goal"`.

- `ph[domain][key]`: `tf.TensorSpec`s: `state`, `next_state`, `action`, `raw_action`, `action_tv`,
  `reward`, `disc_reward`, `is_not_terminal`, `is_training`, `train_disc`, `gen_weight`.
- `targets[domain]`: compiled steps with those specs as signatures, each returning named losses:
  `critic`, `disc_critic`, `actor`, `clone` (or `ppo`), `dynamics`, `model_error`; for a transfer's
  learner, `gama` and `gama_error`, and the same for `anchored`.
- the save groups: every variable of one domain's modules, optimisers included;
  `dail.checkpoint.save_variables` and `restore_variables` store either alone, by position.

The result's `groups` divides the same variables three ways, by name: `"expert"`, `"learner"`, and
`"alignment"` for the maps between them. Every stage of a transfer is stored and restored through
these, a file for each module, and `dail train` ends by storing the expert's.
`built.groups["expert"].restore(folder)` fills a fresh graph from a run folder, and leaves the other
groups as they are.

The `gama` step has its dynamics loss only once the expert's `dynamics` has been fitted. With
`is_transfer`, the expert's group is not trainable and it has no training steps. At `train_disc` 0,
neither the discriminator nor its optimiser changes. `dail.nn.block.Block` runs steps in one XLA
loop over stacked batches; convolutional networks loop without XLA, whose CPU code for them is slow.
In a transfer the graph is built over the proxy task, and the target task's policy is swapped in
when acting.
"""

from dail.maps.compgraph import build_compgraph
from dail.nn.placeholders import CompGraph, get_ddpg_ph, shapes_of

__all__ = ["CompGraph", "build_compgraph", "get_ddpg_ph", "shapes_of"]
