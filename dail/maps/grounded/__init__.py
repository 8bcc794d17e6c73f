"""`grounded`: the same body and observation, with other motors, masses or wiring.

For two domains with the same observation and no `effector`. The expert acts on the learner's own
state, and an action map finds the learner's action that has the same effect.

1. A model of the expert's body is fitted to about 60,000 of its steps: play, and its policy with
   noise.
2. The learner's step is explained as that model's step under another action: `gains · u + offset +
   correction(state, step)`, for the learner's action `u`. Other gears or crossed wires are the
   gains alone. By the equation of motion, other armature, damping or overall mass add a correction
   that is linear. The gains start from a least-squares fit to 2,000 steps of play, motor to motor
   if each has the effect of one of the expert's.
3. Each round takes 2,000 steps with noise, fits the map again, and tries it for 4,000 steps, or
   1,000 if the learner keeps falling. The first fits the gains alone, the next two add the linear
   correction, and the last a small network. The round with the best likeness is kept; at 0.9 there
   are no more. This takes 8,000 to 30,000 steps, and shrinks with `--learner-steps`.
4. If the likeness stays under 0.75 and 10,000 of the 100,000 steps are left, they go to
   fine-tuning. It begins after the linear correction's first trial, if that has a likeness under
   0.5 or the motors cannot match 8% of the expert's actions.

Fine-tuning differs here in these ways:

- The discriminator reads the whole state, and has a gradient penalty.
- It first learns from the episodes of the map's rounds.
- A critic's target has four steps of rewards. With one, news of a fall travels back too slowly.
- Where a poor map amplifies the actions, only its wiring is kept, since motors at their bounds
  leave the residual no room.
- Its episodes end after 500 steps, in trials too. Most falls come while a walker gathers speed.
- Each of up to three candidates is the mean of many cycles' weights; single cycles vary wildly. The
  best in a trial is kept, if it beats the map.

Likeness needs no reward. It is `survival · exp(-distance)`: how long episodes last as a share of
the expert's, and how far each column's distribution is from the expert's (the Wasserstein distance
over its spread, as a root mean square).

A fall is a signal. `terminated` is read as a fall if the environment reports no success, and the
expert's random play ends three times as often as its policy does; otherwise it is dropped. Not
falling can be much of a walker's skill, so `--grounded.finetune.reward constant` is the control,
which learns from that alone.
"""
