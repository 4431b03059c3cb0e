"""What age and handling do to paper. Tuples hold the mild, moderate and severe amounts.

Folds change the light and never bend the trace, which could fake an ST shift and make the reference untrue.
"""

import math

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

from annotations.ecg.artefacts.sheet import Field, Sheet

_SAMPLES = 700
# What white becomes: yellowed, browned, under a warm lamp, under a cold one, and a scanner's green cast.
_CASTS = ((238, 218, 150), (222, 192, 146), (250, 204, 160), (204, 216, 240), (200, 222, 184))


def tint(sheet: Sheet, strength: int, chance: Generator) -> None:
    """The paper takes a colour cast, and the ink fades as thermal print does."""
    share = (0.35, 0.7, 1.1)[strength]
    whites = 255 - (255 - np.array(_CASTS[chance.integers(len(_CASTS))])) * share
    levels = np.concatenate([np.linspace(white * 0.25 * share, white, 256) for white in whites])
    sheet.replace(sheet.develop().point(np.rint(levels).astype(int).tolist()))


def crease(sheet: Sheet, strength: int, chance: Generator) -> None:
    """Folded in half, in four or in eight, and opened again: each panel catches the light differently."""
    x, y = sheet.plane(_SAMPLES)
    depth = (0.13, 0.19, 0.27)[strength]
    upright, level = (((0.5,), ()), ((0.5,), (0.5,)), ((0.25, 0.5, 0.75), (0.5,)))[strength]
    light = np.ones((y.size, x.size), np.float32)
    for shares, across, along in ((upright, x, y), (level, y, x)):
        for share in shares:
            line = (share + chance.uniform(-0.04, 0.04)) * float(across.max())
            line_at = line + chance.uniform(-0.025, 0.025) * along + 0.0007 * _wander(along, 14, chance)
            away = (across - line_at) * float(chance.choice((-1, 1)))
            distance = np.abs(away)
            wear = 0.75 + 0.25 * _wander(along, 40, chance)
            slope = np.where(away > 0, np.float32(0.75), np.float32(-0.2)) / (1 + distance * 22) ** 2
            groove = 1.1 * wear / (1 + (distance * 1100) ** 2)
            light *= 1 - depth * (0.15 + slope + groove)
    sheet.dim(light / np.float32(np.median(light[::8, ::8]) ** 0.5))


def wrinkle(sheet: Sheet, strength: int, chance: Generator) -> None:
    """Crumpled and smoothed out: flat facets of several sizes, each tilted its own way, and the ridges between."""
    x, y = sheet.plane(_SAMPLES)
    relief = np.zeros((y.size, x.size), np.float32)
    for across, weight in ((6, 1.0), (13, 0.9), (27, 0.65), (47, 0.4))[: strength + 2]:
        facets = _facets((x.size, y.size), across, chance)
        sharp, soft = (np.asarray(facets.filter(ImageFilter.BoxBlur(r)), np.float32) for r in (0.5, 70 / across))
        # Paper is steepest beside a ridge, and relaxes away from it.
        relief += weight * (sharp - 0.8 * soft - 0.2 * 128)
    relief = _buckle(relief, chance)
    depth = (0.024, 0.04, 0.06)[strength]
    sheet.dim((1 + depth * (relief / (relief.std() + 1e-6) - 1.8)).astype(np.float32))


def _facets(size: tuple[int, int], across: int, chance: Generator) -> Image.Image:
    """Irregular triangles of random greys, on a lattice turned so that it never lines up with the grid."""
    step, turn = math.hypot(*size) / across, chance.uniform(0, math.pi)
    places = np.arange(across + 3) - across / 2 - 1
    lattice = places[None, :] + 1j * places[:, None]
    lattice = lattice + chance.uniform(-0.48, 0.48, (*lattice.shape, 2)) @ (1, 1j)
    lattice = (lattice.real * 1.5 + 1j * lattice.imag) * step * np.exp(1j * turn) + complex(*size) / 2
    nodes = np.dstack([lattice.real, lattice.imag]).tolist()
    greys = chance.integers(256, size=(across + 2, across + 2, 3)).tolist()
    image = Image.new("L", size, 128)
    draw = ImageDraw.Draw(image)
    for row, column in np.ndindex(across + 2, across + 2):
        first, second, diagonal = greys[row][column]
        ring = [nodes[row][column], nodes[row][column + 1], nodes[row + 1][column + 1], nodes[row + 1][column]]
        a, b, c, d = ring[diagonal % 2 :] + ring[: diagonal % 2]
        draw.polygon([*a, *b, *c], first)
        draw.polygon([*a, *c, *d], second)
    return image


def _buckle(relief: Field, chance: Generator) -> Field:
    """No ridge in paper runs quite straight."""
    height, width = relief.shape

    def drift(knots: int, reach: float) -> Field:
        coarse = Image.fromarray(chance.normal(0, reach, (knots, knots)).astype(np.float32))
        return np.asarray(coarse.resize((_SAMPLES, _SAMPLES), Image.Resampling.BILINEAR))[:height, :width]

    rows, columns = (
        (place + drift(14, 5) + drift(60, 0.9)).clip(0, place.size - 1).astype(np.int32)
        for place in np.ogrid[:height, :width]
    )
    return np.asarray(relief[rows, columns])


def _wander(along: Field, knots: int, chance: Generator) -> Field:
    """Between -1 and 1, changing course this many times in a span."""
    return np.interp(along, np.linspace(0, 1, knots), chance.uniform(-1, 1, knots)).astype(np.float32)
