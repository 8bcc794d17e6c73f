"""`replay`: a few demonstrations, cut into pieces and moved to where the objects now are.

The idea is MimicGen's (Mandlekar et al. 2023, arXiv 2310.17596), without its hand-marked subtasks
or its Cartesian controller. Only poses and the opening are read, and all lengths are shares of the
demonstrations' spread, so pauses, frame rate and action units do not matter.

1. Events. An object is moved while it travels with the hand. If the fingers hold it, the move lasts
   from the last grasp until they let go; earlier grasps failed, and are left out. Fingers are
   either shut or open.
2. Screening. A demonstration is left out if its hand hardly moves, if its recording says that it
   failed (by a success flag, or a reward with two values), if it does not move what most others
   move, or if it ends far from where they end. The table names each.
3. Anchors. An approach is tied to its object. A move ends at whichever of the goal, another object,
   a fixed place and the object's own start makes the demonstrations most alike. With one, it ends
   at whatever is near; or else at a fixed place, if the object is set down. A push whose side
   depends on the goal is turned towards the goal.
4. Symmetry. If the object ends at the same rotation, or at the same up to a half, third, quarter or
   sixth of a turn, it is brought to the nearest of those. Otherwise the hand does not turn it. One
   demonstration fixes the rotation only if it turned the object by 30° or more.
5. Tidying. Where three or more demonstrations agree on the way in, each is bent to their median. A
   grasp from above is fitted to other fingers: the hand is level, comes straight down over the
   object's middle if the person was near that, and stays a little above it. An object that has
   tumbled is taken as upright. What is set down from above comes straight down over where it came
   to rest.
6. Acting. The demonstration with the nearest scene and the fewest fumbles is taken. Each piece is
   laid on its anchor, and the gap to where the hand really is closes on the way. A carried object
   follows its own path, however it was grasped, and is lifted steeply. A pushed one is pressed
   further while it trails. The hand waits for its fingers, and on its way in slows down while it is
   off its path.

It watches the object and the hand, and tries again:

- If the object shifts in the hand by a third of the opening, or is not with it, it rises or goes
  back, and takes the next nearest demonstration.
- If the object is knocked aside as the hand comes down, it rises, and comes down again.
- If an object that it has let go of is not where it was left, it fetches it again.
- If the hand is steadily off its way in, with nothing in the way, it shifts its target to match.
- If the hand is held up on its way in, it backs out and goes in more slowly, then a little to each
  side; four times at most.

Pushing to a pose. In a plane, with no gripper and one object whose rotation is named,
demonstrations that push from all round and end at one pose are not cut. They show where the object
can be touched, what each touch does to it, and where the hand can pass. At each step the hand takes
the push that brings the object nearest for the time that it needs, the way round included. It knows
of no obstacle but the object, and keeps within the box that the demonstrated hand stayed in.
"""
