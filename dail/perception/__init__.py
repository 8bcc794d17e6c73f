"""From cameras' images to the poses of objects. Tracking needs NumPy and OpenCV alone."""
