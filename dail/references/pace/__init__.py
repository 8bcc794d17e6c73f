"""`pace`: two bodies with other limbs, which share only their velocity.

For two bodies with other limbs, which share only their `velocity`.

1. The expert runs for 16,000 steps. Its velocity is averaged over one period of its gait, which is
   the peak of its actions' spectrum: how a body sways is its own affair.
2. That velocity is learned as a function of the `goal`, if there is one, and of the step in the
   episode.
3. The learner gets a gait for those velocities, in 100,000 steps.

A slow stroke, such as a swimmer's, pays off too late for gradients through a model: they find a
lunge, or an error of the model. So where the expert's period is over 16 steps, there is no `goal`,
and the learner's episodes do not end early in play, each action is a sine, shifted by the `steady`
columns. Amplitudes, phases, period and those gains are searched on the robot by the cross-entropy
method, in twelve rounds, for the expert's mean velocity. Such a stroke has one speed.
"""
