"""What a phone or a scanner does to a page. Tuples hold the mild, moderate and severe amounts."""

import io
import math

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageChops, ImageFilter

from annotations.ecg.artefacts.sheet import Sheet

_CAMERA_DISTANCE = 1.3  # In spans, as when a page fills a phone's picture.
_GRAINS = 1400  # To a span.


def tilt(sheet: Sheet, strength: int, chance: Generator) -> None:
    """Seen through a pinhole from the foot of the page, and a little from one side."""
    pitch = math.radians((12, 24, 36)[strength] * chance.uniform(0.8, 1))
    yaw = math.radians((5, 10, 16)[strength] * chance.uniform(0.5, 1)) * chance.choice((-1, 1))
    x, y = sheet.corners.T
    y, depth = y * math.cos(pitch), -y * math.sin(pitch)
    x, depth = x * math.cos(yaw) - depth * math.sin(yaw), x * math.sin(yaw) + depth * math.cos(yaw)
    seen = np.column_stack([x, y]) / (1 + depth / (_CAMERA_DISTANCE * sheet.span))[:, None]
    sheet.move(seen * sheet.span / np.ptp(seen, axis=0).max())


def rotate(sheet: Sheet, strength: int, chance: Generator) -> None:
    angle = math.radians(chance.uniform(*((1, 3), (4, 8), (10, 20))[strength])) * chance.choice((-1, 1))
    cos, sin = math.cos(angle), math.sin(angle)
    sheet.move(sheet.corners @ np.array([(cos, sin), (-sin, cos)]))


def shade(sheet: Sheet, strength: int, chance: Generator) -> None:
    """Light that falls off across the picture, and the soft shadow of the phone and the arm that holds it."""
    sheet.develop()
    x, y = sheet.plane(300)
    width, height = float(x.max()), float(y.max())
    lamp_x, lamp_y = chance.uniform(0.2, 0.8) * width, chance.uniform(0, 0.5) * height
    falloff = 1 / (1 + (0.2, 0.35, 0.55)[strength] * ((x - lamp_x) ** 2 + (y - lamp_y) ** 2))

    phone_x, phone_y = chance.uniform(0.25, 0.75) * width, chance.uniform(0.65, 0.9) * height
    lean = chance.uniform(-0.6, 0.6)
    across = (x - phone_x) * math.cos(lean) + (y - phone_y) * math.sin(lean)
    down = (y - phone_y) * math.cos(lean) - (x - phone_x) * math.sin(lean)
    phone = np.hypot((np.abs(across) - 0.14).clip(0), (np.abs(down) - 0.05).clip(0)) - 0.04
    arm = np.hypot(across - chance.choice((-1, 1)) * (0.16 + 0.35 * down.clip(0)), (0.03 - down).clip(0)) - 0.085
    shadow = 0.5 - 0.5 * np.tanh(np.minimum(phone, arm) / chance.uniform(0.015, 0.03))
    sheet.dim((falloff * (1 - (0.18, 0.35, 0.55)[strength] * shadow)).astype(np.float32))


def blur(sheet: Sheet, strength: int, chance: Generator) -> None:
    """Out of focus, and a little more so in one direction, as from an unsteady hand."""
    image = sheet.develop()
    radius = (0.0004, 0.0008, 0.0014)[strength] * sheet.span
    stretch = chance.uniform(0.85, 1.15)
    sheet.replace(image.filter(ImageFilter.GaussianBlur((radius * stretch, radius / stretch))))


def add_noise(sheet: Sheet, strength: int, chance: Generator) -> None:
    """A sensor's grain in poor light, with coarser blotches of colour."""
    image = sheet.develop()
    spread = (7, 14, 26)[strength]
    x, y = sheet.plane(min(_GRAINS, sheet.span))

    def grain(shape: tuple[int, ...], spread: float) -> Image.Image:
        # A table of normal values is many times quicker than drawing one for each pixel.
        table = (128 + spread * chance.standard_normal(2**16)).clip(0, 255).astype(np.uint8)
        return Image.fromarray(table[chance.integers(2**16, size=shape, dtype=np.uint16)])

    fine = grain((y.size, x.size), spread).convert("RGB")
    blotches = grain((y.size // 3, x.size // 3, 3), spread / 5).resize(fine.size, Image.Resampling.NEAREST)
    noise = ImageChops.add(fine, blotches, offset=-128).resize(image.size, Image.Resampling.NEAREST)
    # Darkened a little, or the grain on white paper would be clipped away.
    sheet.replace(ImageChops.add(image, noise, offset=-128 - spread))


def compress(sheet: Sheet, strength: int, chance: Generator) -> None:
    """Saved as a poor JPEG, as by a messaging application."""
    saved = io.BytesIO()
    sheet.develop().save(saved, "JPEG", quality=(35, 15, 6)[strength], subsampling="4:2:0")
    sheet.replace(Image.open(saved, formats=("JPEG",)))
