"""Which colours are an object's, from one small picture of it and images of its surroundings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from dail.core.errors import InputError
from dail.perception.opencv import cv
from dail.perception.painted import LEVELS, colour_cells

_SMALLEST, _LARGEST, _WORKED_AT = 12, 4096, 160  # pixels along a side
_CONTRAST = 12  # of 255, from the table
_OTHER_HUE = 0.3  # between colours of unit length; a face in shadow differs by half as much
_SAMPLES = 200_000
_DARKEST, _BRIGHTEST = 0.3, 2.2  # times as bright as in the picture
_TINT = 0.07  # by which the light's red, green and blue may each differ
_RARE = 0.004  # of an object's pixels may have colours that are not taken for its own
_ODDS = 6.0  # a colour must be this much more common on the object than around it


def read_picture(path: Path) -> np.ndarray:
    """The [N, 3] colours of the object in the middle of a loosely cropped picture."""
    try:
        with Image.open(path) as file:
            if not _SMALLEST <= min(file.size) <= max(file.size) <= _LARGEST:
                raise InputError(
                    f"{path.name} has {file.width} by {file.height} pixels; crop it loosely "
                    f"around the object, to between {_SMALLEST} and {_LARGEST} on each side"
                )
            picture = ImageOps.exif_transpose(file).convert("RGB")
    except FileNotFoundError:
        raise InputError(
            f"there is no picture {path}; crop one from an image that `dail look` saves"
        ) from None
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is no picture ({error}); save it as PNG or JPEG") from error
    picture.thumbnail((_WORKED_AT, _WORKED_AT))
    image = np.array(picture)
    height, width = image.shape[:2]
    # Only its corners are surely not the object, since people also crop tightly.
    corners = np.ix_([0, 1, -2, -1], [0, 1, -2, -1])
    table = np.median(image[corners], axis=(0, 1))
    labels = np.where(_is_table(image, table), cv.GC_PR_BGD, cv.GC_PR_FGD).astype(np.uint8)
    labels[2 * height // 5 : 3 * height // 5, 2 * width // 5 : 3 * width // 5] = cv.GC_PR_FGD
    labels[height // 2 - 1 : height // 2 + 1, width // 2 - 1 : width // 2 + 1] = cv.GC_FGD
    labels[corners] = cv.GC_BGD
    cv.setRNGSeed(0)
    cv.grabCut(image, labels, None, None, None, 4, cv.GC_INIT_WITH_MASK)
    parts = cv.connectedComponents(labels & cv.GC_FGD)[1]
    own = _without_neighbours(image, parts == parts[height // 2, width // 2])
    own = cv.erode(own.astype(np.uint8), np.ones((3, 3)))
    colours = image[own > 0]
    if (is_shadow := _is_table(colours, table)).sum() < 0.7 * len(colours):
        colours = colours[~is_shadow]
    if len(colours) < _SMALLEST or np.median(np.abs(colours - table).max(axis=1)) < _CONTRAST:
        raise InputError(
            f"nothing stands out in the middle of {path.name}; crop it so that the object is in "
            "the middle with some table all round, or use a `marker`"
        )
    return colours


def _without_neighbours(image: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The mask `own`, less what has another hue than its middle and is cut off by the crop."""
    height, width = own.shape
    hues = image / (np.linalg.norm(image, axis=2, keepdims=True) + 1)
    middle = np.median(hues[height // 2 - 1 :, width // 2 - 1 :][:3, :3], axis=(0, 1))
    is_other = np.linalg.norm(hues - middle, axis=2) > _OTHER_HUE
    rim = np.pad(np.zeros((height - 2, width - 2), bool), 1, constant_values=True)
    if (own & ~is_other & rim).any():  # a tight crop, which cuts the object itself
        return own
    parts = cv.connectedComponents((own & is_other).astype(np.uint8))[1]
    return own & ~(is_other & np.isin(parts, parts[rim]))


def _is_table(colours: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Flags of those [..., 3] `colours` that the `table` has, in light or in shadow."""
    shade = colours @ table / (table @ table + 1)
    is_same_hue = np.linalg.norm(colours - shade[..., None] * table, axis=-1) < _CONTRAST
    return is_same_hue & (shade > 0.3) & (shade < 1.1)


def own_colours(
    colours: np.ndarray, scenes: Sequence[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """A byte for each of the `colour_cells`: 1 if an object with these [N, 3] `colours` has it.

    `scenes` are [H, W, 3] images of its surroundings. Both are imagined in other light.
    """
    around = np.vstack([each[::2, ::2].reshape(-1, 3) for each in scenes])
    own, others = (_shares(each, rng) for each in (colours, around))
    ordered = np.sort(own)
    least = ordered[np.searchsorted(np.cumsum(ordered), _RARE)]
    return ((own >= least) & (own > _ODDS * others)).astype(np.uint8)


def _shares(colours: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    drawn = colours[rng.integers(len(colours), size=_SAMPLES)]
    light = np.exp(rng.uniform(np.log(_DARKEST), np.log(_BRIGHTEST), (_SAMPLES, 1)))
    lit = (drawn * light * rng.normal(1, _TINT, drawn.shape)).clip(0, 255).astype(np.uint8)
    counts = np.bincount(colour_cells(lit), minlength=LEVELS**3).reshape([LEVELS] * 3)
    return gaussian_filter(counts / _SAMPLES, 0.6).ravel()
