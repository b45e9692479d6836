"""Carrying scripts, numbers and pictures inside the page, in as few bytes as they allow."""

import base64
import gzip
import io
import re
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from PIL import Image

_PIXELS_PER_INCH = 105  # A little over a screen's 96, so that 8-point labels are read with ease.
_DRAWN_AT = 150  # dots per inch, if a picture does not say


class EmbeddedImage(NamedTuple):
    source: str
    width: int  # in CSS pixels
    height: int


def packed(data: bytes) -> str:
    """What `unpack` in report.js takes."""
    return base64.b64encode(gzip.compress(data, 6, mtime=0)).decode()


def charting_library() -> bytes:
    return (files("plotly") / "package_data" / "plotly.min.js").read_bytes()


def licence_notices(script: bytes) -> str:
    """The comments in which a minified script credits its authors, and those whom it bundles."""
    comments = re.findall(r"^/\*[*!].*?\*/", script.decode(), re.DOTALL | re.MULTILINE)
    return "\n".join(dict.fromkeys(comments))


def picture(path: Path) -> EmbeddedImage:
    """The same pixels as lossless WebP, which is about half as large as PNG."""
    encoded = io.BytesIO()
    with Image.open(path) as image:
        scale = _PIXELS_PER_INCH / image.info.get("dpi", [_DRAWN_AT])[0]
        width, height = (round(side * scale) for side in image.size)
        image.convert("RGB").save(encoded, "WEBP", lossless=True, method=1, quality=20)
    source = f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}"
    return EmbeddedImage(source, width, height)
