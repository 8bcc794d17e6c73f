"""`direct`: the expert is asked about the learner's real effector and objects.

The expert is asked about the learner's real effector, opening, objects and goal. Only the hidden
target of its hand is simulated. At each step:

1. The expert's other columns are filled in from those, their last change and its last action.
   Copies, differences, velocities and earlier frames are linear in them; any other column stays at
   its usual value.
2. The expert's action moves the target, which stays in the expert's own box and on a leash: within
   twice the lead that it has at full speed.
3. The tracker is sent where the expert's hand would go from where the learner's really is. So the
   learner lags as the expert does, and leans harder on a drawer or a button the longer it is held
   up.

What an action means comes from about 2,400 steps on one copy of the expert's environment, with no
network:

- Random play: the target's step, the hand's lag and inertia, and the gripper's action, sign, speed
  and inertia.
- A sweep out and back along each axis: the box. At a side of the box the target stops too, and at a
  table it does not, which shows on the way back.
- Episodes of the task: how long the skill takes, and the opening around the object.

If no such model explains the play, as under torque control, the method is skipped.

A hand that turns has a hidden target for its rotation too, which its actions turn about the world's
axes or its own. Step and turn slow down together to what the learner's joints can do, so a slow
wrist is not overshot. The box is then only roomy, since what stops such a hand depends on how it is
turned, and the sway that a turn gives a compliant hand is not copied.

The clock. One learner step stands for more than one of the expert's if the skill would not
otherwise fit 1.7 times into its time limit, and for less than one if the learner acts late. It also
slows down, step by step, where the joints could not keep up. A late learner's expert is shown where
things will be by then, since a script's own loop swings with any more lag than it has at home.

Grippers. Openings are scaled so that both hands' widest agree, and the learner's fingers start
where the expert's do. They slow down while the arm lags, so that they close where the expert's
would. Once they have stopped at an object wider than the expert's, the expert is told that they go
on closing.
"""
