"""A picture of each demonstration: where it was cut, and what each piece is tied to."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dail.core.storage import replacing
from dail.references.replay.analysis import Analysis
from dail.references.replay.anchors import FIRST_OBJECT, START
from dail.references.replay.cutting import destinations
from dail.references.replay.demonstration import Demonstration
from dail.references.replay.destination import Destination

_MOST = 20  # demonstrations, a row for each


def draw_cuts(found: Analysis, file: Path) -> None:
    """From above, and against time. Those that were left out are listed under them."""
    shown = list(zip(found.names, found.shown, destinations(found.shown), strict=True))[:_MOST]
    figure = Figure(
        figsize=(11, 2.8 * len(shown) + 0.2 * len(found.left_out)), layout="constrained"
    )
    rows = figure.subplots(len(shown), 2, squeeze=False, width_ratios=[1, 2.5])
    for (above, course), (name, each, ends) in zip(rows, shown, strict=True):
        _draw(above, course, each, _pieces(each, ends, found.anchor_names))
        course.set_title(name[-80:], fontsize="small", parse_math=False)
    left_out = [f"left out: {name[-80:]}, since {why}" for name, why in found.left_out.items()]
    figure.supxlabel("\n".join(left_out), fontsize="small", parse_math=False)
    with replacing(file) as scratch:
        figure.savefig(scratch, dpi=80, format=file.suffix[1:])


def _pieces(
    each: Demonstration, ends: list[Destination], names: list[str]
) -> list[tuple[str, slice]]:
    """Each one's description and frames."""
    pieces = []
    frame = 0
    for move, end in zip(each.moves_or_reach, ends, strict=True):
        moved = "the hand" if move.index == START else names[move.index]
        if move.index != START:
            pieces.append((f"approach {moved}", slice(frame, move.start + 1)))
        anchor = "its own start" if end.anchor == move.index else names[end.anchor]
        pieces.append((f"move {moved}, tied to {anchor}", slice(move.start, move.end + 1)))
        frame = move.end
    return [*pieces, ("withdraw", slice(frame, each.leaves_at(move) + 1))]


def _draw(above: Axes, course: Axes, each: Demonstration, pieces: list[tuple[str, slice]]) -> None:
    hand = each.poses[:, START, :3]
    above.plot(*hand[:, :2].T, color="lightgray")
    for index, (label, frames) in enumerate(pieces):
        above.plot(*hand[frames, :2].T, color=f"C{index}")
        course.axvspan(frames.start, frames.stop - 1, color=f"C{index}", alpha=0.25, label=label)
    for index in range(each.objects):
        path = each.poses[:, FIRST_OBJECT + index, :3]
        above.plot(*path[:, :2].T, "k:", marker="x", markevery=[0])
        above.annotate(str(index + 1), tuple(path[0, :2]))
        distances = np.linalg.norm(hand - path, axis=1)
        course.plot(
            distances, color=f"{index / (each.objects + 1):.2f}", label=f"to object {index + 1}"
        )
    if each.opening is not None:
        course.plot(each.opening * each.span / each.widest, "k--", label="opening")
    above.set(xlabel="x", ylabel="y")
    above.set_aspect("equal", adjustable="datalim")
    course.set(xlabel="frame", ylabel="the hand's distance")
    course.legend(fontsize="x-small", loc="center left", bbox_to_anchor=(1, 0.5))
