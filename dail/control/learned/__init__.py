"""A neural body controller for any arm, trained through a model of that arm.

A network is trained by gradient descent through a learned model of the robot, on straight lines and
on pieces of the expert's motion. Both see the `robot` columns, their last change and the last four
actions, which absorbs delay, lag and missing velocities.

The learner takes steps until they stop helping. Its budget is 1,750 for each action column, from
6,000 to 14,000, or `--learner-steps` if that is less. Play takes 30% of it. Then come rounds:

1. The model and the tracker are fitted to all steps so far.
2. A trial (4%) measures the tracking error on fresh steps, in the same scenes each time. From the
   third trial on, one that is not a tenth better than the best before it ends the alignment.
3. In rehearsal (12%), the learner retraces the half of the expert's paths on which its model is
   least sure: where it has not been, and where the model missed in the trial.

`diagnosis.tracking_by_round` has the errors.

For a script or a few demonstrations, today's paths say too little of tomorrow's, so the whole
budget is spent: 55% on play, 35% on one rehearsal and 10% on a trial. For a script, rehearsal also
tours the expert's whole workspace, so that the alignment serves its other tasks; `--cover-workspace
True` asks that for any expert whose actions are steps. The model then leaves out the steps in which
an obstacle held the robot up, since those belong to one scene, and the tracker gets three times the
updates.
"""
