"""From cameras' images to the poses of objects. Tracking needs NumPy and OpenCV alone.

1. Calibration. Between two images, what changed is the part of the arm that moved. Random search
   finds the camera under which the model's moving parts lie on the changed pixels. Robust least
   squares then fits the model's edges to the edges of the change: the pose, focal length, centre
   and one distortion term, and each joint's zero. The stated error is a bootstrap over the poses,
   plus what the poses leave unexplained. Objects are reported where the joints' readings put the
   hand when it is there.
2. Looks. GrabCut takes the object from its picture. Its colours, imagined in other light, are those
   that are far more common on it than in the scene. Its outline on the table gives a box, a
   cylinder or a ball, and the size.
3. Tracking. That solid is fitted to the part of the outline that the arm does not hide. An object
   that the arm hides stays where it was. Once the fingers have closed to its width it moves with
   the hand, unless the image shows it left behind. When they open, it drops to the table or onto
   another object.
4. A moved camera shows in the edges around the scene, such as the table's and the arm's base.
"""
