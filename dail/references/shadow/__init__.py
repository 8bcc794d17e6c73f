"""`shadow`: the learner follows a virtual expert.

A virtual expert runs beside the learner, and the learner's effector follows it. It is a pair of
models of the expert's state. At each step:

1. It advances, given how the real objects moved, and the real objects are written into it. Columns
   that are linear in effector and objects are recomputed.
2. The expert's policy acts on it, and its effector's next place becomes the tracker's reference.
3. It takes only a share of that step while the learner lags, and allows less lag and speed near an
   object. This is what absorbs another speed or control period. It never takes more than one expert
   step per learner step.

It starts from the recorded first state whose effector is nearest the learner's.

Drift. Those networks can be right to a few percent on each step and still wander off, above all for
a script, whose actions follow from its state. So the virtual expert is also run through whole
held-out episodes. If it strays by more than a stride, and `direct`'s linear model of the hand
strays clearly less, that model takes the networks' place.

Landing on an object. In three dimensions, where the third is up, an expert may come down
millimetres behind an object, and the learner on top of it. A learner that is held up there, with no
open gripper, is led outwards until it drops beside the object. An open gripper with a finger on top
of the object opens fully and centres on it, until it drops around it. This is the commonest way for
a pick to fail.

Resting. Where the task is to leave an object at a place, the virtual expert stands still while the
object is as near its goal as the best quarter of the expert's own episodes end. A learner often has
more steps than the expert was trained for, and the expert would wander off in them.

An expert that is only recorded is cloned from nine tenths of its episodes; of fewer than ten, from
all but the last. If the clone's `clone_error` on the rest is over 0.2, as it is for 200 episodes of
a redundant arm's torques, the virtual expert is a point instead. Its next step is cloned from where
the objects and the goal are from the effector, with each recorded step turned and mirrored about
the vertical. That needs a skill that is the same in every place and heading (pushing is; a maze is
not), and no `gripper`.

Grippers. The opening is one more effector coordinate. Its reference comes from a model of the empty
gripper, so the learner goes on squeezing what it holds. The virtual expert waits for fingers that
open slowly, and its own close as far as the real ones have, or it could stall with them open. Given
`closing_axis`, a narrower gripper steps aside so that its finger nearer the object is where the
expert's is; otherwise it lands on the object when the expert approaches off-centre. `joints` and
`steady` keep a redundant arm near its start pose and its hand upright.

On a limited arm, which needs several steps for one of the expert's, the policy is asked only when a
whole step has been made. Asked more often, it dithers. If the expert lifts one object and no
rotation transfers, the learner also makes its own grasp: a trained policy often grasps in passing,
with millimetres to spare, and a real arm is not that exact. The hand comes straight down over the
place where the expert holds the object, and closes. If it lands on the object or closes on nothing,
it tries again a little to one side. The expert then goes on from a recorded state in which it held
the object, and the object is kept just clear of the table.
"""
