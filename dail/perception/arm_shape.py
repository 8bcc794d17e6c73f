"""An arm's visible surface as small convex pieces, and where those are in a pose."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dail.geometry.chain import Chain


@dataclass(frozen=True)
class Posture:
    """An arm at one moment, in metres in its own frame.

    Attributes:
        pieces: [pieces, corners, 3].
        hand: The [4, 4] motion of the last link from where it rests.
        middle: [3], between the pads.
        closing: [3], the direction in which they close.
        gap: Between them.
        twists: [joints, 3, 4]; times a homogeneous point, how that moves with each joint.
        links: [pieces], how many of the joints move each.
    """

    pieces: np.ndarray
    hand: np.ndarray
    middle: np.ndarray
    closing: np.ndarray
    gap: float
    twists: np.ndarray
    links: np.ndarray

    @cached_property
    def centres(self) -> np.ndarray:
        """[pieces, 3]."""
        return np.full(self.pieces.shape[1], 1 / self.pieces.shape[1]) @ self.pieces

    def slopes(self, chosen: np.ndarray) -> np.ndarray:
        """[pieces, corners, 3, joints]: how the `chosen` pieces move with each joint."""
        slopes = np.einsum("jab,pkb->pkaj", self.twists[..., :3], self.pieces[chosen])
        is_moved = np.arange(len(self.twists)) < self.links[chosen, None, None, None]
        return (slopes + self.twists[..., 3].T) * is_moved


@dataclass(frozen=True, kw_only=True)
class ArmShape:
    """Points are where they lie with the `chain` at rest. A *stop* is one opening of the gripper.

    Attributes:
        pieces: [rigid pieces, corners, 3], and `links` the index of the link that each is on.
        fingers: [stops, moving pieces, corners, 3].
        readings: [stops], ascending: what the gripper reports, where `gaps` are the true openings.
        middles: [stops, 3], between the pads.
        closing: [3], the direction in which they close.
        radius: In metres, of the largest piece.
        zeros: [joints], the radians by which each is truly past its reading.
    """

    chain: Chain
    pieces: np.ndarray
    links: np.ndarray
    fingers: np.ndarray
    readings: np.ndarray
    gaps: np.ndarray
    middles: np.ndarray
    closing: np.ndarray
    radius: float
    zeros: np.ndarray

    def at(self, channels: np.ndarray) -> Posture:
        """For the joints' angles in radians, followed by the gripper's reading."""
        links = self.chain.links(channels[None, :-1] + self.zeros)[0]
        stop = int(np.searchsorted(self.readings, channels[-1]).clip(1, len(self.readings) - 1))
        low, high = self.readings[stop - 1 : stop + 1]
        share = np.clip((channels[-1] - low) / (high - low), -1, 3)

        def opened(values: np.ndarray) -> np.ndarray:
            return values[stop - 1] + share * (values[stop] - values[stop - 1])

        hand = links[-1]
        rigid = self.pieces @ links[self.links, :3, :3].mT + links[self.links, None, :3, 3]
        return Posture(
            np.concatenate([rigid, moved(hand, opened(self.fingers))]),
            hand,
            moved(hand, opened(self.middles)),
            hand[:3, :3] @ self.closing,
            float(opened(self.gaps)),
            (links[1:] @ self.chain.twists @ np.linalg.inv(links[1:]))[:, :3],
            np.append(self.links, [len(self.zeros)] * self.fingers.shape[1]),
        )


def moved(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """[..., 3] `points` after a [4, 4] motion."""
    return points @ pose[:3, :3].T + pose[:3, 3]
