"""A transfer, from a scenario to its table. `run` calls the other modules in order.

`results.json` holds:

- `scenario`, `seed`: for `dail train`, the scenario is the environment's id.
- `seconds`, `evaluation_seconds`: time before the evaluation, and of it; with spare cores, the
  `expert` and `random` rows may fall in the first.
- `chosen`: the method that `dail.load_policy` gives.
- `trials`: the scores on the expert's own robot that decided it, if there was a choice.
- `skipped`: for each method that did not suit the expert, the reason.
- `frame`: the learner's frame, declared or estimated.
- `learner_steps`: every learner step that the chosen method needed in this run.
- `steps_by_method`: the same for each method, reused steps included.
- `check_steps`: with `--alignment`, or a learner's log: the steps that it took to check the robot.
- `steps`: of `dail train`: the expert's training steps.
- `success`: for each row: `rate`, `low`, `high`, `any_step_rate`, `episodes`, `mean_return`,
  whether the scoring had `settled` (unless `--episodes` was given), and for two arms `arms_touch`.
  The rates are `null` if the environment reports no success; then there are `return_low`,
  `return_high` and, in a transfer, `of_expert`.
- `mean_return`: the chosen row's.
- `safety`: for a limited arm, the figures of `play` and of the chosen method: `contacts`,
  `peak_joint_speed`, `minutes`, `minutes_at_a_limit`, `resets`.
- `episode_steps`: of a `driver` with no `seconds`.
- `diagnosis`: figures, the `cause` or `null`, `warnings`, and more figures under `methods`; for two
  arms, each one's under `effectors`, and its `motors`.
- `scripts`: digests of an expert's Python code and data files, which `load_policy` compares.
- `notes`: what was skipped and why, an estimated frame, and accepted changes.
"""
