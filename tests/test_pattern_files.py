"""Pattern files as people save them."""

import numpy as np
import pytest
from PIL import Image

import adnn
from adnn.patterns.files import read_pattern

GRID = np.array([[0, 1, 1, 0], [1, 0, 0, 0], [0, 0, 1, 1]], np.uint8)


def text(separator=" ", zero="0", one="1", end="\n"):
    return "".join(separator.join(one if bit else zero for bit in row) + end for row in GRID)


TEXTS = {
    "spaces": text(),
    "commas and CRLF": text(", ", end="\r\n"),
    "byte-order mark": "\ufeff" + text(","),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "no separator": text(""),
    "blank lines": "\n" + text(end="\n\n") + " \n",
    "empty rows and columns": ",,,,,\n" + "".join(f",{line},\n" for line in text(",").split()),
    "title": "Pattern 1, the 2nd try\n" + text(),
    "title in a sheet": "Letter A;;;\n;;;\n" + text(";"),
    "title over no separator": "face\n" + text(""),
    "header": "c1,c2,c3,c4\n" + text(","),
    "pandas": ",0,1,2,3\n" + "".join(f"{i},{line}\n" for i, line in enumerate(text(",").split())),
    "comments": "# drawn on Monday\n" + text() + "# the end\n",
    "quotes": text(",", '"0"', '"1"'),
    "plus and minus": text(" ", "−1", "+1"),
    "255": text(",", one="255"),
    "floats": text(" ", "0.000e+00", "1.000e+00"),
    "decimal commas": text(";", "0,0", "1,0"),
    "truth values": text(",", "FALSE", "TRUE"),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text(tmp_path, form):
    (tmp_path / "a.CSV").write_bytes(TEXTS[form].encode())
    assert read_pattern(tmp_path / "a.CSV").tolist() == GRID.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0 1 1\n1 0\n", "line 2 has 2 values but line 1 has 3"),
        ("0 O 1\n1 0 0\n", "line 1 has 'O'"),
        ("0 1 O 1 1\n1 0 0 1\n", "line 1 has 'O'"),
        ("01O1\n1001\n1001\n", "line 1 has '01O1'"),
        ("0,,1\n1,0,0\n", "line 1 has an empty cell"),
        ("#N/A,1,1\n1,0,0\n", "line 1 has '#N/A'"),
        ("0 2\n1 0\n", "values 0, 1, 2"),
        ("0 -1\n1 0\n", "values -1, 0, 1"),
        ("0 nan\n1 0\n", "nan"),
        ("\n\n", "empty"),
        ("just a title\n", "line 1 has 'just'"),
    ],
)
def test_bad_text_names_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(adnn.InputError, match=rf"a\.txt: .*{message}"):
        read_pattern(tmp_path / "a.txt")


def rgba(grey, alpha):
    return Image.fromarray(np.dstack([grey, grey, grey, alpha]).astype(np.uint8))


CLEAN = Image.fromarray(255 * GRID)
IMAGES = {
    **{mode: CLEAN.convert(mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")},
    "greys": Image.fromarray(40 + 170 * GRID),
    "levels 0 and 1": Image.fromarray(GRID),
    "16 bits": Image.fromarray(3000 + 60000 * GRID.astype(np.uint16)),
    "black ink, clear ground": rgba(0 * GRID, 255 - 255 * GRID),
    "white ink, clear ground": rgba(255 * GRID, 255 * GRID),
}


@pytest.mark.parametrize("form", IMAGES)
def test_images(tmp_path, form):
    IMAGES[form].save(tmp_path / "a.PNG")
    assert read_pattern(tmp_path / "a.PNG").tolist() == GRID.tolist()


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (rgba(255 * GRID, 255 - 255 * np.eye(3, 4)), "transparent"),
        (Image.new("1", (600, 600)), "360,000 pixels"),
    ],
)
def test_ambiguous_images(tmp_path, image, message):
    image.save(tmp_path / "a.png")
    with pytest.raises(adnn.InputError, match=message):
        read_pattern(tmp_path / "a.png")


@pytest.mark.parametrize("array", [GRID, GRID > 0, 2.0 * GRID - 1, 255 * GRID, GRID[None]])
def test_arrays(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert read_pattern(tmp_path / "a.npy").tolist() == GRID.tolist()


@pytest.mark.parametrize("name", ["a.npy", "a.png", "a.txt", "a.xlsx"])
def test_unreadable_files(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xff\xfe0\x001\x00")
    with pytest.raises(adnn.InputError, match=name):
        read_pattern(tmp_path / name)


def test_a_folder_is_read_in_name_order_without_strays(tmp_path):
    CLEAN.save(tmp_path / "b.png")
    np.savetxt(tmp_path / "a.txt", 1 - GRID)
    for stray in (".DS_Store", "._b.png", "Thumbs.db", "a.txt~"):
        (tmp_path / stray).write_bytes(b"\0")
    runs = adnn.sweep(tmp_path, steps=5, transient=0)
    assert runs.pattern.values.tolist() == ["a", "b"] and (runs.rows, runs.columns) == (3, 4)
    assert runs.stored.values.tolist() == [(1 - GRID).ravel().tolist(), GRID.ravel().tolist()]
    listed = adnn.sweep([tmp_path / "b.png", tmp_path / "a.txt"], steps=5, transient=0)
    assert listed.pattern.values.tolist() == ["b", "a"]
    assert listed.closest.sel(pattern=["a", "b"], stimulus=runs.stimulus).equals(runs.closest)
    assert listed.nearest.sel(stimulus="a") == 1 == runs.nearest.sel(stimulus="b")
