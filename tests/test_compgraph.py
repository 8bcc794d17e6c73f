import gc

import numpy as np
import pytest
import tensorflow as tf

from dail.checkpoint import read_variables, restore_variables, save_variables
from dail.compgraph import build_compgraph, get_ddpg_ph
from dail.config import Settings
from dail.core.errors import RunError
from dail.nn.block import Block
from dail.nn.placeholders import shapes_of
from dail.rl.opposd.graph import OffPolicy
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario

ENV = {
    "expert": {"state_dim": 11, "action_dim": 3, "type": "goal"},
    "learner": {"state_dim": 8, "action_dim": 2, "type": "goal"},
}


def random_inputs(step, *leading):
    rng = np.random.default_rng(0)
    return {
        spec.name: rng.random((*leading, *(size or 16 for size in spec.shape))).astype(
            spec.dtype.as_numpy_dtype
        )
        for spec in step.input_signature
    }


def differ(before, group):
    return any(not np.array_equal(before[key], now) for key, now in read_variables(group).items())


def test_placeholders():
    ph = get_ddpg_ph(ENV)
    assert ph["expert"]["next_state"] == tf.TensorSpec(
        [None, 11], tf.float32, "expert_next_state_ph"
    )
    assert ph["learner"]["action_tv"].shape.as_list() == [None, 2]
    assert ph["learner"]["disc_reward"].shape.as_list() == [None]
    assert ph["learner"]["is_training"] == tf.TensorSpec([], tf.bool, "learner_is_training_ph")


def test_every_placeholder_is_an_input_of_some_step():
    ph, _, targets, _, _ = build_compgraph({}, ENV, "ddpg", is_transfer=True)
    used = {spec.name for step in targets["learner"].values() for spec in step.input_signature}
    assert {spec.name for spec in ph["learner"].values()} <= used


@pytest.mark.parametrize(
    ("env", "algo", "valid"),
    [
        (ENV, "sac", "ddpg, ppo"),
        (ENV | {"learner": ENV["learner"] | {"type": "plain"}}, "ddpg", "goal"),
        ({"expert": ENV["expert"] | {"type": "plain"}}, "ddpg", "goal"),
    ],
)
def test_unknown_names_list_the_valid_ones(env, algo, valid):
    with pytest.raises(ValueError, match=f"valid: {valid}"):
        build_compgraph({}, env, algo)


@pytest.mark.parametrize("algo", ["ddpg", "ppo"])
def test_save_groups_are_disjoint_and_hold_every_variable(algo):
    with open_domains(load_scenario("panda-pick")) as domains:
        env = {each.name: shapes_of(each.spec) | {"layout": each.layout} for each in domains}

    def alive():
        return [each for each in gc.get_objects() if issubclass(type(each), tf.Variable)]

    before = alive()
    built = build_compgraph({}, env, algo, is_transfer=True)
    expert, learner = ({id(each) for each in group} for group in built[3:])
    assert expert and learner and not expert & learner
    # Training finds the ratio of the two domains' steps anew, and no policy holds it.
    before += [built.graph["learner"][name].time_ratio.value for name in ("gama", "anchored")]
    assert expert | learner == {id(each) for each in alive()} - {id(each) for each in before}
    assert {"gama", "anchored", "tracking"} <= set(built.graph["learner"])
    assert not any(each.trainable for each in built.expert_save_vars)


def test_alignment_changes_only_the_learner_and_obeys_its_gate():
    _, graph, targets, expert, learner = build_compgraph({}, ENV, "ddpg", is_transfer=True)
    step, judge = targets["learner"]["gama"], graph["learner"]["gama"].discriminator
    before = [read_variables(group) for group in (expert, learner, judge)]
    step(*(random_inputs(step) | {"learner_train_disc_ph": 0.0}).values())
    assert not differ(before[2], judge)
    losses = step(*random_inputs(step).values())
    assert {"cloning_loss", "adversarial_loss", "expert_accuracy", "learner_accuracy"} <= set(
        losses
    )
    assert list(map(differ, before, (expert, learner, judge))) == [False, True, True]


def test_an_expert_trained_alone_restores_into_a_transfer(tmp_path):
    alone = build_compgraph({"seed": 1}, {"expert": ENV["expert"]})
    transfer = build_compgraph({"seed": 2}, ENV, is_transfer=True)
    save_variables(tmp_path / "expert.safetensors", alone.expert_save_vars)
    learner = read_variables(transfer.learner_save_vars)
    restore_variables(tmp_path / "expert.safetensors", transfer.expert_save_vars)
    assert not differ(read_variables(alone.expert_save_vars), transfer.expert_save_vars)
    assert not differ(learner, transfer.learner_save_vars)


def test_targets_start_equal_to_their_sources():
    nets = build_compgraph({}, ENV).graph["expert"]["policy"]
    assert not differ(read_variables(nets.actor), nets.target_actor)
    assert not differ(read_variables(nets.critic), nets.target_critic)


def test_a_block_equals_its_steps_never_retraces_and_stops_on_nan():
    looped, stepped = (build_compgraph({}, {"expert": ENV["expert"]}) for _ in range(2))
    block = Block(looped.targets["expert"]["critic"])
    feed = random_inputs(block.steps[0], 3)
    singles = [
        stepped.targets["expert"]["critic"](*(stack[index] for stack in feed.values()))[
            "critic_loss"
        ]
        for index in range(3)
    ]
    block.compile(feed)  # which must not learn
    assert block(feed)["critic_loss"] == pytest.approx(np.mean(singles), rel=1e-4)
    with pytest.raises(RunError, match="became nan"):
        block(feed | {"expert_reward_ph": np.full((3, 16), np.nan)})
    assert block.loop.experimental_get_tracing_count() == 1


def test_dropout_acts_only_in_training():
    def loss(dropout, is_training):
        step = build_compgraph({"clone": {"dropout": dropout}}, ENV).targets["expert"]["clone"]
        state, action, _ = random_inputs(step).values()
        return float(step.python_function(state, action, is_training)["clone_loss"])

    assert loss(0.5, False) == loss(0.0, True) != loss(0.5, True)


def test_each_group_restores_into_a_fresh_graph_without_the_others(tmp_path):
    stored = build_compgraph({"seed": 1}, ENV, is_transfer=True)
    assert sum(len(each.variables) for each in stored.groups.values()) == sum(map(len, stored[3:]))
    for name, group in stored.groups.items():
        group.save(tmp_path / name)
        fresh = build_compgraph({"seed": 2}, ENV, is_transfer=True).groups
        fresh[name].restore(tmp_path / name)
        same = [
            other
            for other in fresh
            if not differ(read_variables(stored.groups[other].variables), fresh[other].variables)
        ]
        assert same == [name]


def test_a_graph_builds_with_no_goal():
    env = {name: shapes | {"type": "no_goal"} for name, shapes in ENV.items()}
    step = build_compgraph({}, env, is_transfer=True).targets["learner"]["gama"]
    assert np.isfinite(step(*random_inputs(step).values())["cloning_loss"])


@pytest.mark.parametrize("image", [(), (36, 36, 1)], ids=["mlp", "cnn"])
def test_heads_on_a_shared_trunk_differ_only_in_their_last_layer(image):
    shapes = {"type": "no_goal", "state_dim": 36 * 36, "action_dim": 2, "observation_shape": image}
    settings = Settings(net={"shared_trunk": True})
    ppo = build_compgraph(settings, {"expert": shapes}, "ppo", with_dynamics=False)
    nets = ppo.graph["expert"]["policy"], OffPolicy(shapes, settings, np.random.default_rng(0))
    for policy, head in [
        *((each.policy, each.value) for each in nets),
        (nets[1].policy, nets[1].ratio),
    ]:
        own = [each for each in head.learned() if all(each is not v for v in policy.learned())]
        assert [each.shape[-1] for each in own] == [1, 1]
