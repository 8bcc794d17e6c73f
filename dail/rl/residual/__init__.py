"""A residual on a transferred policy, trained on a discriminator's reward.

`grounded` uses the same residual and critics by itself.

1. A residual, which starts at zero, shifts `anchored`'s action. It sees the learner's state and its
   last three actions.
2. Its reward, `disc_reward`, is a discriminator's belief that the next scene and its change are the
   expert's on the target task. A scene is the ways between effector, objects and goal, and the
   gripper's opening. Scenes alone, or an optimal-transport reward, lift a transfer less.
   `--finetune.reward constant` is the control.
3. Twin critics learn alone for 8,000 steps, and then the residual does too, with a penalty on
   changing the action. They learn from each episode twice: as it was, and as if its goal had been
   one that it achieved.
4. The last fifth of the steps tries `anchored` itself and three checkpoints on the same scenes. A
   checkpoint is kept only if the discriminator prefers it by two standard errors, over whole
   episodes and over their last quarter. `kept` in the diagnosis is 0 if none was.
"""
