"""Scenarios and settings that several test files use."""

EXPERT = """
[expert]
env = "robots:Gantry-v0"
effector = "observation[4:6]"
objects = ["observation[0:2]"]
policy = "robots:push"
"""
LEARNER = """
[learner]
env = "robots:Scara-v0"
effector = "observation[3,2]"
objects = ["observation[4:6]"]
"""

# The whole pipeline with next to no learning.
TINY = {
    "episodes": 4,
    "data": {"learner_play": 600, "expert_play": 200, "expert_task": 600, "proxy": 500},
    "model": {"updates": 100},
    "tracker": {"updates": 100},
    "clone": {"updates": 100},
    "maps": {"updates": 100, "restarts": 2},
}


def flags(settings, above=""):
    """The command-line flags for nested settings."""
    for key, value in settings.items():
        name = above + key.replace("_", "-")
        yield from (
            flags(value, f"{name}.") if isinstance(value, dict) else (f"--{name}", str(value))
        )


def write_scenario(folder, text=EXPERT + LEARNER, name="mine"):
    path = folder / f"{name}.toml"
    path.write_text(text)
    return path


NESTED = """
env = "foreign:Nested-v0"
effector = "Arm/tool.pos"
objects = ["Disc-Pose"]
goal = "target/0"
"""
FLAT = """
env = "foreign:Flat-v0"
effector = "observation[6:8]"
objects = ["observation[4:6]"]
goal = "observation[0:2]"
"""
PICKER = """
env = "foreign:Picker-v0"
effector = "observation[0:3]"
gripper = { columns = "observation[3]", closed = 0, open = 100, width = 0.08 }
objects = ["observation[4:7]"]
goal = "observation[10:13]"
"""
