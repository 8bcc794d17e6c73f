"""OpenCV, which is an optional extra."""

from typing import Any

from dail.core.errors import require_extra

with require_extra("camera", "finding objects in images"):
    import cv2

cv: Any = cv2
