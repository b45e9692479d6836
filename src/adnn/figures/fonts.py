"""Finding an installed font for letters that the figures' own font lacks, as in a user's names."""

import re
from functools import cache

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from adnn.figures.text import without_math

FONT = "DejaVu Sans"  # It comes with matplotlib, so figures look the same everywhere.


@cache
def _letters_of(path: str) -> frozenset[str]:
    try:
        return frozenset(map(chr, FT2Font(path).get_charmap()))
    except (OSError, RuntimeError):
        return frozenset()


@cache
def _installed_fonts() -> list[str]:
    """Regular sans-serif faces first. matplotlib's own list misses fonts installed after it."""

    def unusual(path: str) -> tuple[bool, bool, str]:
        name = path.casefold()
        return bool(re.search("bold|italic|oblique|light|mono", name)), "sans" not in name, name

    return sorted(font_manager.findSystemFonts(), key=unusual)


@cache
def _family_in(path: str) -> str | None:
    try:
        font_manager.fontManager.addfont(path)
    except (OSError, RuntimeError):  # A bitmap font, such as colour emoji.
        return None
    return FT2Font(path).family_name


@cache
def _family_with(letter: str) -> str | None:
    having = (path for path in _installed_fonts() if letter in _letters_of(path))
    return next(filter(None, map(_family_in, having)), None)


def find_glyphs(artist: Artist) -> str:
    """Give each text the installed fonts that it needs. Return a note on any letters left over."""
    usual = _letters_of(font_manager.findfont(FONT)) | {"\n"}
    missing = set()
    for text in artist.findobj(Text):
        if foreign := sorted(set(text.get_text()) - usual):
            families = [_family_with(letter) for letter in foreign]
            text.set_fontfamily([*text.get_fontfamily(), *dict.fromkeys(filter(None, families))])
            text.set_text(without_math(text.get_text()))  # Typeset text has one font only.
            missing |= {letter for letter in foreign if not _family_with(letter)}
    if not missing:
        return ""
    codes = ", ".join(f"U+{ord(letter):04X}" for letter in sorted(missing)[:6])
    more = ", …" if len(missing) > 6 else ""
    return (
        f"Boxes stand for letters that no installed font has ({codes}{more}); "
        "install a font for their script, such as Noto, and draw the figure again."
    )
