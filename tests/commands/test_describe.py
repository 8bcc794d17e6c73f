import tomllib

import pytest

from examples import EXPERT, FLAT, NESTED, PICKER, write_scenario

GOAL = {"goal": "desired_goal"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            ["FetchPickAndPlace-v4"],
            {
                "effector": "observation[0:3]",
                "gripper": "observation[9:11]",
                "objects": ["observation[3:6]"],
            }
            | GOAL,
        ),
        (
            ["dail/Push-v0", "--kwargs", "links=3"],
            {
                "kwargs": {"links": 3},
                "effector": "observation[9:11]",
                "objects": ["observation[11:13]"],
            }
            | GOAL,
        ),
        (["dail/Reach-v0"], {"effector": "achieved_goal"} | GOAL),
        (
            ["foreign:Nested-v0"],
            {"effector": "Arm/tool.pos", "objects": ["Disc-Pose"], "goal": "target/0"},
        ),
        (["Pendulum-v1"], {}),
    ],
)
def test_the_draft_names_the_right_columns(dail, arguments, expected):
    assert tomllib.loads(dail("describe", *arguments)) == {"env": arguments[0]} | expected


def test_discrete_actions_are_refused(refusal):
    assert "discrete" in refusal("describe", "CartPole-v1")


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ("", None),
        ('kwargs = { unit = 1000, shift = [3, 0] }\nframe = "auto"', None),
        ("kwargs.unit = 1000", "the units differ: the learner's lengths read 1e+03 times"),
        ("kwargs.shift = [0.5, 0]", "the frames differ"),
        ("kwargs.max_episode_steps = 4", "time limit is 4 steps"),
    ],
)
def test_check_warns_of_what_does_not_fit(dail, tmp_path, keys, warning):
    text = dail("check", write_scenario(tmp_path, f"{EXPERT}[learner]{FLAT}{keys}"))
    assert warning in text if warning else "warning" not in text
    assert text.count("warning") <= 1 and text.endswith("ok\n")


def test_check_warns_of_a_gripper_that_is_not_in_metres(dail, tmp_path):
    raw = PICKER.replace("{ columns = ", "").replace(", closed = 0, open = 100, width = 0.08 }", "")
    text = dail("check", write_scenario(tmp_path, f"[expert]{PICKER}[learner]{raw}"))
    assert "the learner's gripper reads" in text and "expert's gripper" not in text


def test_check_names_the_keys_that_are_not_read(dail, tmp_path):
    learner = f"[learner]{NESTED}"
    assert "the learner's remark is not read" in dail(
        "check", write_scenario(tmp_path, EXPERT + learner)
    )


@pytest.mark.parametrize(
    ("env", "effector"), [("HandReach-v3", "achieved_goal"), ("HandManipulateBlock-v1", None)]
)
def test_a_hand_is_drafted_rightly_or_not_at_all_and_can_be_checked(dail, tmp_path, env, effector):
    draft = tomllib.loads(dail("describe", env, "--steps", 300))
    assert draft.get("effector") == effector and "gripper" not in draft
    scenario = write_scenario(tmp_path, f'[expert]\nenv = "{env}"\n[learner]\nenv = "{env}"\n')
    assert "warning" not in dail("check", scenario)
