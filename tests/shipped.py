"""Recordings laid out as other people's tools ship them."""

import json

import h5py
import numpy as np

# A gantry with two mirrored fingers and two loose cubes. Its mesh is on nobody's disk.
MODEL = """<mujoco><compiler angle="radian" meshdir="meshes/"/>
<asset><mesh name="palm" file="/home/recorder/palm.stl"/><material name="red"/></asset>
<worldbody><body name="hand" pos="0 0 {height}" euler="0 0 {yaw}">
<joint name="x" type="slide" axis="{x}"/><joint name="y" type="slide" axis="{y}"/>
<joint name="z" type="slide"/><geom type="mesh" mesh="palm"/>
<site name="grip" pos="0 0 -.1" material="red"/>
<body name="left"><joint name="left" type="slide" axis="{fingers}"/></body>
<body name="right"><joint name="right" type="slide" axis="{fingers}"/></body></body>
<body name="cube"><freejoint name="cube"/></body><body name="base"><freejoint name="base"/></body>
</worldbody></mujoco>"""
STRAIGHT = MODEL.format(height=0.1, yaw=0, x="1 0 0", y="0 1 0", fingers="1 0 0")
TURNED = MODEL.format(height=0.1, yaw=-np.pi / 2, x="0 1 0", y="-1 0 0", fingers="0 1 0")


def stacking(seed, frames=120):
    """[frames, columns] of the hand, one finger, the cube and its base, as that cube is stacked."""
    rng = np.random.default_rng(seed)
    cube, base = rng.uniform(-0.04, 0.04, (2, 3)) * [1, 1, 0] + [
        [0.1, 0.1, 0.02],
        [0.1, -0.1, 0.02],
    ]
    up, top = np.array([0, 0, 0.12]), base + [0, 0, 0.04]

    def along(times, places):
        at = np.linspace(0, 120, frames)
        return np.column_stack([np.interp(at, times, each) for each in np.transpose(places)])

    way = [cube, cube + up, top + up, top]
    hand = along(
        [0, 25, 40, 48, 60, 80, 92, 104, 120], [2 * up, cube + up, cube, *way, top, top + up]
    )
    finger = along([42, 46, 96, 100], [[0.04], [0.02], [0.02], [0.04]])
    return hand, finger, along([48, 60, 80, 92], way), np.tile(base, (frames, 1))


def raw_states(path, seeds, model=STRAIGHT, frames=120, shift=(0, 0, 0), beside=False):
    """As robosuite writes them; `beside` puts the model in a folder, as its old releases do."""
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        for number, seed in enumerate(seeds, 1):
            hand, finger, cube, base = stacking(seed, frames)
            level = np.tile([1, 0, 0, 0], (frames, 1))
            places = [hand + shift, finger, -finger, cube + shift, level, base + shift, level]
            time = np.linspace(0, 6, frames)[:, None]
            demo = file.create_group(f"data/demo_{number}")
            demo["states"] = np.hstack([time, *places, np.zeros((frames, 17))])
            demo.attrs["model_file"] = "model_1.xml" if beside else model
    if beside:
        (path.parent / "models").mkdir()
        (path.parent / "models/model_1.xml").write_text(model)
    return path


def zarr_array(folder, values, **header):
    """One uncompressed chunk of Zarr 2."""
    folder.mkdir(parents=True)
    shape = {"shape": values.shape, "chunks": values.shape, "dtype": values.dtype.str}
    plain = {"compressor": None, "filters": None, "fill_value": 0, "order": "C", "zarr_format": 2}
    (folder / ".zarray").write_text(json.dumps(shape | plain | header))
    (folder / ".".join("0" * values.ndim)).write_bytes(values.tobytes())
