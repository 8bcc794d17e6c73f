"""Every format, as SciPy writes it. Released runs hold a digest of `wrists`, which is frozen."""

from wrists import written as in_first_formats


def written(rotation, format, flip=False):
    later = {
        "euler_xyz_degrees": lambda: rotation.as_euler("xyz", degrees=True),
        "angle_degrees": lambda: rotation.as_euler("xyz", degrees=True)[2:],
        "6d_rows": lambda: rotation.as_matrix()[:2].ravel(),
        "6d_columns": lambda: rotation.as_matrix().T[:2].ravel(),
    }
    return later[format]() if format in later else in_first_formats(rotation, format, flip)
