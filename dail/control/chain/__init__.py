"""Inverse kinematics for an arm whose chain and servos are identified from its play.

Nothing is trained, and nothing need be named but the effector. From 800 steps of play, dail finds:

- The joints: For each action, the column whose change it explains best. Speeds, earlier frames and
  copies of the command are passed over. Joints may be in any order, sign and unit, or a cosine and
  a sine. Named `joints` are tried if these fail.
- The hand's rotation: Neighbouring columns are read as quaternions in either order, matrices, two
  axes, rotation vectors and Euler angles, and the reading that a rigid chain explains is kept. It
  serves only to fit the chain. With none, the hand is kept level and may spin about the vertical.
- The chain: Six numbers for each hinge or slide (a product of exponentials). They hold in every
  pose, and so for every task. Readings that the observation's bounds have cut off are left out.
- The motors: For each joint and the fingers: gain, inertia, delay of up to four steps, a position
  servo's pull and top speed, and coupling under torque control.
- A residual: What gravity adds to each joint's step, from the levers that the chain gives.

The arm then practises for four rounds of 200 steps, with its motors fitted again after each, and a
trial of 200 measures it. For a script, practice goes to the sides of the expert's workspace. A
joint's stop is learned where it stays put although it is driven, while the hand moves on. A stop
that play and practice never met stays unknown.

Damped least squares gives the joints' step for the whole pose, within their stops. Position comes
first, so an arm with too few joints lets its hand tilt. Spare joints go back to rest, and away from
stops and singular poses. The motors' best plan over ten steps follows that step. Two things make it
touch as a compliant expert does:

- The part of a step that an obstacle blocks is sent through the transposed Jacobian, so the hand
  presses the way that it is told and does not dig in.
- Fingers that an object has stopped squeeze with the same share of their force as the expert's.
  Fingers that act late use all of it.

A limited arm plays gently, practises only the task's own paths, is never sent to its stops, and
leans by its servos alone. Its expert runs at 0.7 of its pace, and its tool point moves down the
fingers as a modelled arm's does. If it may be real, it takes half the steps. An identified arm that
is not limited steers clear of neither itself nor the scene. If the chain misses by over 5% of the
poses' spread, the arm plays on and gets a network.
"""
