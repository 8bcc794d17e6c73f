"""FetchReach with a camera, and a network that reads only the image and the hand's position."""

from functools import cache
from pathlib import Path

import gymnasium as gym
import gymnasium_robotics
import keras
import numpy as np
import tensorflow as tf

WEIGHTS = "reach.weights.h5"
SIZE = 64
START = np.array([1.34, 0.75, 0.53])
VIEW = {"distance": 0.9, "azimuth": 150.0, "elevation": -25.0, "lookat": START}


def make(**options) -> gym.Env:
    env = gym.make(
        "FetchReach-v4", render_mode="rgb_array", width=SIZE, height=SIZE, max_episode_steps=-1
    )
    env.unwrapped.mujoco_renderer.default_cam_config = VIEW
    env.unwrapped.model.vis.quality.shadowsize = 0
    return gym.wrappers.AddRenderObservation(env, render_only=False)


def network() -> keras.Model:
    """Convolutions, a spatial softmax, and the way to the goal in decimetres."""
    keras.utils.set_random_seed(0)
    image, hand = keras.Input((SIZE, SIZE, 3)), keras.Input((3,))
    maps = image / 64 - 2
    for filters, stride in ((12, 2), (12, 1)):
        maps = keras.layers.Conv2D(filters, 3, stride, "same", activation="relu")(maps)
    maps = keras.ops.reshape(keras.layers.Conv2D(8, 1)(maps), (-1, (SIZE // 2) ** 2, 8))
    grid = np.mgrid[-2 : 2 : SIZE // 2 * 1j, -2 : 2 : SIZE // 2 * 1j].reshape(2, -1).astype("f")
    points = keras.ops.einsum("npk,dp->nkd", keras.ops.softmax(3 * maps, axis=1), grid)
    hidden = keras.ops.concatenate([keras.layers.Flatten()(points), 10 * (hand - START)], axis=1)
    for _ in range(2):
        hidden = keras.layers.Dense(64, activation="relu")(hidden)
    model = keras.Model([image, hand], keras.layers.Dense(3)(hidden))
    model.compile(
        keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(3e-3, 3400)), "huber"
    )
    return model


@cache
def trained():
    model = network()
    model.load_weights(Path(__file__).with_name(WEIGHTS))
    return tf.function(model)


def reach(observation: dict) -> np.ndarray:
    inputs = [observation[key][None].astype("f") for key in ("pixels", "achieved_goal")]
    return np.append(trained()(inputs)[0], 0).clip(-1, 1)


gym.register_envs(gymnasium_robotics)
gym.register("SeeingFetchReach-v0", entry_point=make, max_episode_steps=25)
