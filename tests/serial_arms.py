"""Serial arms with exact kinematics, and what one would observe of them."""

import numpy as np
from scipy.spatial.transform import Rotation

from dail.core.episodes import Episode
from dail.core.specs import Spec
from dail.geometry.chain import Chain
from dail.scenarios.keys import LearnerFile
from dail.scenarios.parsing import parse_layout


def random_chain(count, rng):
    """Hinges about random axes, a quarter of a metre apart."""
    axes = Rotation.random(count, rng).apply([0, 0, 1])
    places = np.cumsum(0.25 * Rotation.random(count + 1, rng).apply([0, 0, 1]), axis=0)
    twists, home = np.zeros((count, 4, 4)), np.eye(4)
    twists[:, :3, :3] = np.cross(np.eye(3), axes[:, None])
    twists[:, :3, 3] = -np.cross(axes, places[:-1])
    home[:3, 3] = places[-1]
    return Chain(np.zeros(count), np.ones(count), twists, home)


def played(chain, observe, rng, sag=0.0, top=np.inf):
    """The layout and the play of velocity servos, whose last action drives the first joint.

    The state is the hand's place, and then `observe(joints, speeds, rotations)`. `sag` is a weight
    on the hand, and `top` the second joint's upper stop.
    """
    count = len(chain.rest)
    actions = np.repeat(rng.uniform(-1, 1, (20, 4, count)), 5, axis=0).astype("f")
    joints, speeds = np.zeros((2, 101, 4, count))
    for step, action in enumerate(actions):
        lifts = chain(joints[step])[1][:, 2] if sag else 0
        joints[step + 1] = joints[step] + 0.3 * speeds[step] + 0.02 * action[:, ::-1] - sag * lifts
        joints[step + 1, :, 1] = np.minimum(joints[step + 1, :, 1], top)
        speeds[step + 1] = joints[step + 1] - joints[step]
    episodes = []
    for lane in range(4):
        pose = chain(joints[:, lane])[0]
        seen = observe(joints[:, lane], speeds[:, lane], Rotation.from_matrix(pose[:, :3, :3]))
        states = np.hstack([pose[:, :3, 3], *seen], dtype="f")
        episodes.append(Episode(states, actions[:, lane], actions[:, lane]))
    spec = Spec(states.shape[1:], 0, -np.ones(count), np.ones(count), 100)
    return parse_layout(LearnerFile(effector="observation[0:3]"), spec, "it"), episodes
