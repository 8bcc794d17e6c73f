"""Results as text for the terminal."""

from collections.abc import Mapping
from typing import Any

from dail.evaluation.safety import safety_table


def _number(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else format(value, style)


def success_table(rows: Mapping[str, Mapping[str, Any]], chosen: str | None = None) -> str:
    """A line for each named score, with a star beside the `chosen` one."""
    if rows and all(row["rate"] is None for row in rows.values()):
        return _return_table(rows, chosen)
    lines = [
        f"{'':12}{'success':>8}{'95% interval':>17}{'any step':>10}{'return':>10}{'episodes':>10}"
    ]
    for name, row in rows.items():
        interval = "-" if row["rate"] is None else f"{row['low']:.3f} to {row['high']:.3f}"
        lines.append(
            f"{name + ' *' * (name == chosen):12}{_number(row['rate']):>8}{interval:>17}"
            f"{_number(row['any_step_rate']):>10}{_number(row['mean_return'], '.1f'):>10}"
            f"{row['episodes']:>10}"
        )
    return "\n".join(lines)


def _return_table(rows: Mapping[str, Mapping[str, Any]], chosen: str | None) -> str:
    lines = [f"{'':12}{'return':>10}{'95% interval':>22}{'of expert':>11}{'episodes':>10}"]
    for name, row in rows.items():
        ends = [row[key] for key in ("return_low", "return_high") if key in row]
        interval = " to ".join(f"{end:.1f}" for end in ends) or "-"
        lines.append(
            f"{name + ' *' * (name == chosen):12}{_number(row['mean_return'], '.1f'):>10}"
            f"{interval:>22}{_number(row.get('of_expert')):>11}{row['episodes']:>10}"
        )
    return "\n".join(lines)


def _gait_line(figures: Mapping[str, Any]) -> str:
    return (
        f"in its last practice the gait made {figures['kept_up']:.0%} of the wanted speed, and "
        f"fell in {figures['falls']:.0%} of episodes"
    )


def forecast_line(forecast: Mapping[str, float | None]) -> str:
    """Its two lengths, in the expert's unit."""
    follows, tolerated = (_number(forecast[key], ".2g") for key in ("follows", "tolerated"))
    return (
        f"Forecast: the learner follows this skill to within {follows}, and the expert tolerates "
        f"{tolerated} at home"
    )


def _body_lines(diagnosis: Mapping[str, Any]) -> list[str]:
    lines = []
    if diagnosis.get("tracker") == "gait":
        lines.append(f"  {_gait_line(diagnosis)}")
    elif diagnosis.get("tracker") == "servo":
        lines.append(
            f"  its servos are modelled to {diagnosis['model_error']:.0%}, with a delay of "
            f"{diagnosis['delay_steps']} steps; it reaches {diagnosis['reach_share']:.0%} of "
            "its scenes"
        )
    elif "expert_stride" in diagnosis:
        if "sees_rotation" in diagnosis:
            seen = "observed" if diagnosis["sees_rotation"] else "not observed"
            lines.append(
                f"  a chain of {diagnosis['joints']} joints that acts "
                f"{diagnosis['late_steps']:.2g} steps late; the hand's rotation is {seen}"
            )
        lines += [
            f"  tracking error {_number(diagnosis['tracking_error'], '.2g')} (the expert's stride "
            f"is {diagnosis['expert_stride']:.2g}), "
            f"learner model error {diagnosis['model_error']:.2f}",
            f"  covers {diagnosis['workspace_share']:.0%} of the expert's workspace and "
            f"{diagnosis['speed_share']:.0%} of its speed",
        ]
    return lines


def title_line(results: Mapping[str, Any]) -> str:
    """What was run, and what it took."""
    title = f"{results['scenario']}, seed {results['seed']}, {results['seconds']:.0f} s"
    if "diagnosis" not in results:
        return f"{title}, {results['steps']:,} steps"
    return f"{title}, {results['learner_steps']:,} learner steps for {results['chosen']} (*)"


def results_text(results: Mapping[str, Any]) -> str:
    """What `results.json` holds, as `dail train` and `dail transfer` print it."""
    if not (diagnosis := results.get("diagnosis")):
        return f"{title_line(results)}\n{success_table(results['success'])}"
    parts = [
        f"{title_line(results)}\n{success_table(results['success'], results['chosen'])}",
        *([safety_table(results["safety"])] if results.get("safety") else []),
        *([forecast_line(diagnosis["forecast"])] if "forecast" in diagnosis else []),
        diagnosis_text(results),
    ]
    return "\n\n".join(parts)


def diagnosis_text(results: Mapping[str, Any]) -> str:
    """A transfer's figures, notes and warnings."""
    diagnosis = results["diagnosis"]
    lines = ["Diagnosis, from motion alone:"]
    for index, arm in enumerate(diagnosis.get("effectors", ())):
        lines.append(f"  effector {index + 1} has the actions {diagnosis['motors'][index]}:")
        lines += [f"  {line}" for line in _body_lines(arm)]
    lines += [] if "effectors" in diagnosis else _body_lines(diagnosis)
    for name, figures in diagnosis["methods"].items():
        if "expert_model_error" in figures:
            lines.append(f"  {name}: expert model error {figures['expert_model_error']:.2f}")
        if "episode_drift" in figures:
            lines.append(f"  {name}: over whole episodes it drifts {figures['episode_drift']:.2g}")
        if "network_drift" in figures:
            lines[-1] += f" with a linear model, in place of {figures['network_drift']:.2g}"
        if "asking_error" in figures:
            lines.append(
                f"  {name}: step error {figures['step_error']:.2f}, asking error "
                f"{figures['asking_error']:.2f}, {figures['clock']:.2g} expert steps a step"
            )
        if "pace_error" in figures:
            lines.append(f"  {name}: {_gait_line(figures)}")
        if "anchors" in figures:
            lines.append(
                f"  {name}: {figures['demonstrations']} demonstrations, in pieces tied to "
                + ", then ".join(figures["anchors"])
            )
        for episode, reason in figures.get("left_out", {}).items():
            lines.append(f"  note: {episode} is left out, since {reason}")
        if "likeness" in figures:
            lines.append(
                f"  {name}: likeness to the expert {figures['likeness']:.2f}, too weak for "
                f"{figures['weakness']:.0%} of its actions"
            )
        if "before_finetuning" in figures:
            lines[-1] += f"; {figures['before_finetuning']:.2f} before fine-tuning"
        if "clone_error" in figures:
            lines.append(f"  {name}: the clone's action error is {figures['clone_error']:.2f}")
        if "path_error" in figures:
            lines.append(
                f"  {name}: so it follows a clone of the effector's path, whose error is "
                f"{figures['path_error']:.2f}"
            )
        if "expert_accuracy" in figures:
            lines.append(
                f"  {name}: the discriminator is right on {figures['expert_accuracy']:.0%} of the "
                f"expert's steps and {figures['learner_accuracy']:.0%} of the learner's"
            )
    if trials := results.get("trials"):
        scores = ", ".join(f"{name} {score:.3g}" for name, score in trials.items())
        lines.append(f"  on the expert's own robot: {scores}")
    if touches := results["success"].get(results["chosen"], {}).get("arms_touch"):
        lines.append(f"warning: the arms touched each other in {touches} episodes")
    lines += [f"note: {note}" for note in results["notes"]]
    cause = f"({diagnosis['cause']}) " if diagnosis.get("cause") else ""
    return "\n".join(lines + [f"warning: {cause}{text}" for text in diagnosis["warnings"]])
