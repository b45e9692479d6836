"""A figure can be saved by each of matplotlib's routes."""

import io
import re

import matplotlib as mpl
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from PIL import Image

from adnn.figures import style


@pytest.fixture
def figure():
    with style.styled():
        figure = style.new_figure(2, 1)
        figure.text(0.1, 0.5, "period")
        figure.add_subplot().pcolormesh([[0, 1]], rasterized=True)
    return figure


def font_types(pdf):
    """The type that the pages' text is written for, and the type of the fonts in the file.

    Text for a font of type 42 has two bytes for each letter, and so has zeros.
    """
    text = b"".join(re.findall(rb"\[ \((.*?)\]\sTJ", pdf, re.DOTALL))
    assert text
    return 42 if b"\0" in text else 3, 42 if b"/FontFile2" in pdf else 3


@pytest.mark.parametrize("callers", [3, 42])
def test_pdf_pages_get_the_fonts_that_their_text_is_written_for(figure, callers):
    figure.text(0.1, 0.1, "two fonts", fontfamily=["DejaVu Sans", "DejaVu Serif"])
    plain = style.new_figure(2, 1)
    plain.add_subplot(title="one font")
    for page in (figure, plain):
        with mpl.rc_context({"pdf.fonttype": callers, "pdf.compression": 0}):
            with PdfPages(file := io.BytesIO()) as pages:
                pages.savefig(page)
            assert mpl.rcParams["pdf.fonttype"] == callers
        assert font_types(file.getvalue()) == (callers, callers)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "default"),
    [
        ("a.pdf", {"format": None}, "png"),
        ("a.PDF", {}, "png"),
        ("a.pdf", {"format": "PDF"}, "png"),
        ("a", {}, "pdf"),
    ],
)
def test_a_pdf_is_the_same_however_it_is_asked_for(figure, tmp_path, name, options, default):
    undated = {"metadata": {"CreationDate": None}}
    with mpl.rc_context({"savefig.format": default, "pdf.compression": 0}):
        figure.savefig(expected := io.BytesIO(), format="pdf", **undated)
        figure.savefig(tmp_path / name, **options, **undated)
    (saved,) = tmp_path.iterdir()
    assert saved.read_bytes() == expected.getvalue()
    assert font_types(saved.read_bytes()) == (42, 42)


@pytest.mark.parametrize("name", ["a.png", "no_pdf"])
def test_without_a_format_the_name_or_the_default_decides(figure, tmp_path, name):
    figure.savefig(str(tmp_path / name), format=None)
    (saved,) = tmp_path.iterdir()
    with Image.open(saved) as image:
        assert (image.format, image.size) == ("PNG", (300, 150))
