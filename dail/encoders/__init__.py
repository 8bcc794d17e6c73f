"""From images to the columns that a method reads.

If the learner's `observation` is an image, an autoencoder first turns it into 16 features, by a
spatial softmax or, with `--pixels.encoder nature_cnn`, the Nature CNN. Every method then runs on
the features. Besides pixels, the learner is told:

- the first 4,000 steps of play: its effector's position (`achieved_goal`), in the frame of the
  goals.
- the rest of training: the proxy task's goal.
- acting: the `desired_goal`; `achieved_goal` must be in the dict, but is not read.

It is never told its joints or the camera's pose. Its achieved goal must be its effector, and it can
have no `objects`: only reaching-like tasks transfer this way. An arm that reports its joints finds
objects in its images instead.
"""
