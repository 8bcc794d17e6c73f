"""The body controller of a robot that walks, drives or swims.

A learner with a `base` gets a gait as its tracker: a network from a wanted velocity to an action.
It is trained as an arm's is, through a learned model, and knows nothing of any one robot.

- It sees everything relative to its heading: which way is up for the body, its last step and turn,
  its last action, and the `robot` columns. A pair of columns that is its velocity in the world's
  axes is found and turned. Columns that are mostly zero, such as contact forces, are left out.
- Its loss is the error in velocity, averaged over about five steps since a body sways, plus its
  tilt and effort. `steady` columns count as tilt. Each imagined step is disturbed by one of the
  model's real errors; without that, the gait bounds along in a way that is safe only where the
  model is exact.
- Its steps go to gentle play (12%), and to eight rounds of walking in random directions, after each
  of which model and gait are fitted again. Steps after the body has tipped by 60° are dropped.
- Its speed starts at its fast step in play. In the later rounds that rises by 15% if it kept up and
  seldom fell, and drops by 10% if it often fell.
- It keeps clear of walls. Where there are no objects, 40,000 steps of the expert's play show the
  free space, and the walker is led away from its edges. A point slides round a corner that legs
  trip over. If the task leads where play never went, no walls are assumed; raise
  `--walking.expert-play`.

With `direct`, the expert steers: it is asked what it would do at rest where the learner is, and the
gait goes that way at its own speed. That needs an expert whose actions are forces or velocities
along fixed axes, and no objects. Where the expert would count itself as arrived, the learner walks
straight to the goal, since its own tolerance may be tighter. `shadow` and `replay` use the gait as
they use any tracker, without keeping clear of walls.
"""
