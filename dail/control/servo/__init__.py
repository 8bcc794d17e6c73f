"""Inverse kinematics within an arm's limits, for an arm whose model is given.

It plays gently for 400 steps, which show each joint's action, whether that is a speed or a target,
its gain, lag and sag, and the delay.

A Smith predictor tells where the joints are by now, and where they would come to rest. It measures
the delay again as the arm moves, and the pull of a load on joints that take speeds. The method is
shown the hand, and what it holds, where they are by now. The same damped least squares gives the
joints' step, within their ranges. If the floor's margin keeps the hand higher than the expert's
goes, the tool point moves down the fingers, by up to a quarter of their opening, or as far as
needed for an expert that only pushes. An arm that waits higher than its expert ever gets first
lowers its hand to where the expert starts, unless an object is under it.
"""
