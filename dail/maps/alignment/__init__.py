"""GAMA's state map, action map and losses, and their training.

GAMA (Kim et al. 2020, arXiv 1910.00105) acts by `g(expert(f(observation), goal))`. On proxy
episodes, `f` and `g` learn to reproduce the learner's proxy actions through the expert's proxy
policy, and to fool a discriminator that compares the expert's transitions with the learner's mapped
ones. The discriminator sees actions without their exploration noise. Those two losses are the
paper's. A third asks that each mapped step obey a learned model of the expert; `--maps.dynamics 0`
leaves it out. docs/results.md shows what each adds. These details make them work on tasks with
objects and many goals:

- Goals, and objects that both observations hold, pass around `f`. Columns that follow from them,
  such as object - effector, are recomputed. Otherwise `f` must invent the object, which no proxy
  episode gives it a reason to get right.
- In the proxy task, the achieved goal is read from `f`'s output. Otherwise it passes around `f`,
  and cloning succeeds with any `f` at all.
- Mapped steps obey the expert's model. Without this, where the two proxy policies disagree, cloning
  shrinks `g`'s gain to fit their average, and the learner is too weak to push.
- Eight starts get a fifth of the updates each, and the one with the lowest cloning and dynamics
  losses on held-out proxy episodes goes on. Otherwise the losses have false minima, with about
  twice the loss of the true one. A seed that ends in one scores 0.
- The starts have four times the learning rate. Otherwise their steps are too short to leave a false
  minimum: on one reaching task, five starts in six end in one.
- With no goals, a loss keeps the mapped states as widely spread as the expert's, and the
  adversarial weight stays. Otherwise a state at rest obeys the expert's model, and `f` sends every
  state there.
- Where the two control periods differ, the ratio of the robots' steps is found as the maps train,
  between a quarter and four. Otherwise each mapped step is too long or too short for the expert's
  model.
- The adversarial weight falls to a tenth, and the discriminator waits while it is right nine times
  in ten. Without this, where the robots' motions can never match, it bends a good map.

Arms in space need more. Putting the true state map, action map or timing in place of each showed
that the action map loses the grasp: it tilts the hand, and never works the fingers.

- The proxy goal keeps moving, and is mostly within a step or two. Otherwise far goals saturate both
  robots' actions, and say nothing of small steps.
- `g` also sees the learner's observation, and its cloning loss is L1. Otherwise what a joint does
  depends on the pose.
- The opening passes around `f`, and the fingers are mapped by a model of each gripper, from play.
  Otherwise no proxy episode holds anything.
- `gama`'s `f` reads poses, and no speeds. Otherwise it shows a lagging hand where it will be, and
  not where its load is.
- The dynamics loss has a quarter of its weight, and the adversarial one a tenth. Otherwise such
  arms never move alike, and `f` bends.
"""
