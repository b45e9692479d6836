"""Files of one pattern each as people save them, and folders of them."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy.io import savemat

import adnn
from adnn.inputs.connections.matrices import load_matrix
from adnn.inputs.patterns import sources
from adnn.inputs.patterns.levels import otsu
from adnn.inputs.patterns.pattern import remarks
from adnn.inputs.patterns.single_files import read_pattern

GRID = np.array([[0, 1, 1, 0], [1, 0, 0, 0], [0, 0, 1, 1]], np.uint8)


def text(separator=" ", zero="0", one="1", end="\n"):
    return "".join(separator.join(one if bit else zero for bit in row) + end for row in GRID)


def load(source, role="stored"):
    return sources.load_patterns(source, role, sources.array_names())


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
    "a comment without a space": text() + "#the end\n",
    "a rule of hashes": "########\n" + text() + "# 1 1 1 1\n",
    "a title that is the letter O": "O\n" + text(),
    "R": '"V1" "V2" "V3" "V4"\n'
    + "".join(f'"{i}" {x}\n' for i, x in enumerate(text().split("\n")[:3], 1)),
    "named rows": pd.DataFrame(GRID, index=["top", "middle", "foot"]).to_csv(),
    "printed by pandas": pd.DataFrame(GRID).to_string(),
    "levels 1 and 2": text(" ", "1", "2"),
    **{
        f"drawn with {zero!r} and {one!r}, parted by {separator!r}": text(separator, zero, one)
        for zero, one in (
            ".#",
            ".*",
            ".X",
            ".1",
            "-+",
            "OX",
            "O1",
            "0#",
            ".o",
            "□■",
            " #",
            " *",
            " 1",
        )
        for separator in ("", " ", ",", "\t")
        if separator != zero
    },
    "a drawing with a title and a comment": "# Letter A\n" + text("", ".", "#") + "# the end\n",
    "a drawing with its letter above": "X\n" + text("", " ", "#"),
    "a drawing without its trailing blanks": " ##\n#\n  ##\n\n",
    "a sheet with empty cells as its ground": text(";", "", "x"),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text(tmp_path, form):
    (tmp_path / "a.CSV").write_bytes(TEXTS[form].encode())
    assert read_pattern(tmp_path / "a.CSV").values.tolist() == GRID.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0 1 1\n1 0\n", "line 2 has 2 values but line 1 has 3"),
        ("0 O 1\n1 0 0\n", "line 1 has 'O'"),
        ("0 1 O 1 1\n1 0 0 1\n", "line 2 has 4 values but line 1 has 5"),
        ("01O1\n1001\n1001\n", "line 1 has '01O1'"),
        ("O O O O\n1 0 0 1\n1 0 0 1\n", "line 1 has 'O'"),
        ("O,1,O,O\n1,0,0,1\n", "line 1 has 'O'"),
        ("OOOO\n1001\n1001\n", "line 1 has 'OOOO'"),
        ("oo1\n1001\n1001\n", "line 1 has 'oo1'"),
        ("l l o o\n1 0 0 1\n", "line 1 has 'l'"),
        ("? ? ? ?\n1 0 0 1\n", "line 1 has '\\?'"),
        ("O O O\n0 0 0\n", "line 1 has 'O'"),
        (".,:.\n#..#\n.##.\n", "line 1 has"),
        (".##.\n#.x#\n.##.\n", "line 2 has 'x'"),
        (".##.\n#.#\n.##.\n", "line 2 has 3 values"),
        ("|a|b|\n|0|1|\n|1|0|\n", "line 3 has '.1.0.'"),
        ("[0 1 1;\n1 0 0]\n", "line 1 has '.0'"),
        ("ABBA\nBAAB\n", "could be 1"),
        ("0110\n1021\n1001\n", "values 0, 1, 2"),
        ("0110 1001\n1000 0001\n0011 0111\n", "neither two levels nor shades"),
        ("0 1 1 0\n1 0 11 1\n", "values 0, 1, 11"),
        ("0,,1\n1,0,0\n", "line 1 has an empty cell"),
        ("#N/A,1,1\n1,0,0\n", "line 1 has '#N/A'"),
        ("0 2\n1 0\n", "values 0, 1, 2"),
        ("0 -1\n1 0\n", "values -1, 0, 1"),
        ("0 nan\n1 0\n", "nan"),
        ("\n\n", "empty"),
        ("just a title\n", "line 1 has 'just'"),
        ("0\n" + "1\n0\n" * 50, "101 values, and the first could be an index"),
    ],
)
def test_bad_text_names_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(adnn.InputError, match=rf"a\.txt: .*{message}"):
        read_pattern(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("content", "grid"),
    [
        ("11  \n11  \n  11\n  11\n", [[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]),
        ("1  1\n1  1\n", [[1, 0, 0, 1], [1, 0, 0, 1]]),
        (" 1 \n 1 \n", [[0, 1, 0], [0, 1, 0]]),
        (",1,\n,1,\n", [[0, 1, 0], [0, 1, 0]]),
        ("   \n# #\n\n###\n   \n", [[0, 0, 0], [1, 0, 1], [0, 0, 0], [1, 1, 1], [0, 0, 0]]),
        ("1 1\n1 1\n", [[1, 1], [1, 1]]),
        ("..\n..\n", [[0, 0], [0, 0]]),
    ],
)
def test_blanks_are_a_drawings_ground(tmp_path, content, grid):
    (tmp_path / "a.txt").write_text(content)
    assert read_pattern(tmp_path / "a.txt").values.tolist() == grid


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, min_side=2), elements=st.integers(0, 1)),
    st.sampled_from(["01", ".#", ".1", " #", " 1", "-X", ("-1", "1"), ("0.0", "1.0")]),
    st.sampled_from(["", " ", ",", ";", "\t"]),
)
def test_any_grid_is_read_back(tmp_path_factory, grid, marks, separator):
    grid[0, :2] = 1, 0
    grid[-1, :2] = 1, 1
    separator = (
        "," if separator in (marks[0], "") and marks not in ("01", ".#", " 1") else separator
    )
    if separator == marks[0]:
        separator = ""
    path = tmp_path_factory.mktemp("grid") / "a.txt"
    path.write_text("".join(separator.join(marks[bit] for bit in row) + "\n" for row in grid))
    assert read_pattern(path).values.tolist() == grid.tolist()


PIXELS = np.random.default_rng(0).integers(0, 2, 100)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame([PIXELS]),
        pd.DataFrame([PIXELS], index=["a"]),
        pd.DataFrame([PIXELS], index=[1]).add_prefix("x"),
        pd.DataFrame([PIXELS]).rename_axis("run"),
        pd.DataFrame(PIXELS.reshape(2, 50)),
        pd.DataFrame(PIXELS.reshape(50, 2)),
        pd.Series(PIXELS),
        pd.Series(PIXELS, name="pixels"),
    ],
)
@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_the_index_of_pandas_is_no_pixel(tmp_path, table, separator):
    table.to_csv(tmp_path / "a.csv", sep=separator)
    assert read_pattern(tmp_path / "a.csv").values.ravel().tolist() == PIXELS.tolist()


@pytest.mark.parametrize("name", ["rows.csv", "rows.npy", "rows.mat"])
def test_a_bare_table_has_two_readings(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    rows = np.random.default_rng(0).integers(0, 2, (3, 49))
    np.savetxt("rows.csv", rows, "%d", ",")
    np.save("rows.npy", rows)
    savemat("rows.mat", {"x": rows})
    for keys in ({"stored": name}, {"stored": rows, "untrained": name}):
        with pytest.raises(adnn.InputError) as refusal:
            adnn.sweep(**keys)
        assert f"[{name}]" in str(refusal.value) and f"{{file: {name}, shape: [" in str(
            refusal.value
        )
    assert [pattern.grid.shape for pattern in load([name])] == [(3, 49)]
    three = load({"file": name, "shape": [7, 7]})
    assert [pattern.grid.tolist() for pattern in three] == rows.reshape(3, 7, 7).tolist()


@pytest.mark.parametrize("content", [text("", ".", "#") + "\n", text() + "\n", ".#" * 18 + "\n"])
def test_a_bare_file_of_several_drawings_has_two_readings(tmp_path, content):
    (tmp_path / "a.txt").write_text(2 * content)
    with pytest.raises(adnn.InputError, match=r"\[.*a.txt\] if that is one .*{file: .* if it is 2"):
        load(tmp_path / "a.txt")


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*'0011 ,;\t\n\n\n#.O-"x2', "0 1 1\n", "a,b\n"]), max_size=25))
def test_any_text_is_read_or_refused_for_a_reason(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text("".join(pieces))
    for source in (path, [path], {"file": path}, {"file": path, "shape": [1, 3], "labels": "last"}):
        try:
            assert all(pattern.grid.size and pattern.grid.max() <= 1 for pattern in load(source))
        except adnn.InputError as error:
            assert "cannot be read" not in str(error) and "\n" not in str(error)


def rgba(grey, alpha):
    return Image.fromarray(np.dstack([grey, grey, grey, alpha]).astype(np.uint8))


CLEAN = Image.fromarray(255 * GRID)
IMAGES = {
    **{mode: CLEAN.convert(mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")},
    "greys": Image.fromarray(40 + 170 * GRID),
    "levels 0 and 1": Image.fromarray(GRID),
    "16 bits": Image.fromarray(3000 + 60000 * GRID.astype(np.uint16)),
    "12 of 16 bits": Image.fromarray(4095 * GRID.astype(np.uint16)),
    **{f"levels 0 and {top}": Image.fromarray(top * GRID) for top in (20, 100, 128)},
    "levels 235 and 255": Image.fromarray(235 + 20 * GRID),
    "black ink, clear ground": rgba(0 * GRID, 255 - 255 * GRID),
    "white ink, clear ground": rgba(255 * GRID, 255 * GRID),
}


@pytest.mark.parametrize("form", IMAGES)
def test_images(tmp_path, form):
    IMAGES[form].save(tmp_path / "a.PNG")
    assert read_pattern(tmp_path / "a.PNG").values.tolist() == GRID.tolist()


@pytest.mark.parametrize(
    "white", [np.float32(1.0001), np.float32(0.3), np.uint16(4095), np.uint8(20)]
)
def test_tiffs_of_either_polarity(tmp_path, white):
    path = tmp_path / "a.tif"
    Image.fromarray(white * GRID).save(path)
    assert read_pattern(path).values.tolist() == GRID.tolist()
    photometric = b"\x06\x01\x03\x00\x01\x00\x00\x00"  # The tag, and then 1 if black is zero.
    path.write_bytes(path.read_bytes().replace(photometric + b"\1", photometric + b"\0"))
    assert read_pattern(path).values.tolist() == (1 - GRID).tolist()


def test_a_plainly_dark_and_light_image_splits_at_mid_grey(tmp_path):
    greys = np.array([[0] * 20 + [95, 100, 127, 128] + [160] * 20], np.uint8)
    Image.fromarray(greys).save(tmp_path / "a.png")
    assert read_pattern(tmp_path / "a.png").values.tolist() == (greys > 127).tolist()
    Image.fromarray(255 - greys // 32).save(tmp_path / "a.png")
    assert read_pattern(tmp_path / "a.png").values.all()


@settings(max_examples=50, derandomize=True, deadline=None)
@given(arrays(np.int64, 30, elements=st.integers(-50, 300)))
def test_otsu_leaves_the_least_variance(values):
    values[:2] = 0, 1

    def scatter(cut):
        return sum(side.var() * len(side) for side in (values[values > cut], values[values <= cut]))

    levels, counts = np.unique(values, return_counts=True)
    assert scatter(otsu(levels, counts)) == pytest.approx(min(map(scatter, levels[:-1])))


def photograph(scale):
    """GRID, enlarged, in dark and grainy shades."""
    enlarged = np.kron(GRID, np.ones((scale, scale)))
    grain = np.random.default_rng(scale).integers(0, 20, enlarged.shape)
    return Image.fromarray((20 + 60 * enlarged + grain).astype(np.uint8))


def test_photographs_of_mixed_sizes(tmp_path):
    photograph(8).save(tmp_path / "a.png")
    photograph(200).save(tmp_path / "b.jpg")
    (tmp_path / "c.txt").write_text(text("", ".", "#"))
    assert read_pattern(tmp_path / "a.png").values[::8, ::8].tolist() == GRID.tolist()
    for files in (tmp_path, [tmp_path / "a.png", tmp_path / "c.txt"]):
        with pytest.raises(adnn.InputError, match="resize"):
            adnn.sweep(files)
    small = {"folder": tmp_path, "resize": [3, 4]}
    for keys, expected in [
        ({}, GRID),
        ({"invert": True}, 1 - GRID),
        ({"threshold": "mean"}, GRID),
        ({"threshold": "otsu"}, GRID),
        ({"threshold": 200}, 0 * GRID),
    ]:
        assert [pattern.grid.tolist() for pattern in load(small | keys)] == [expected.tolist()] * 3
    assert load(small | {"threshold": "median", "take": [0]})[0].grid.sum() == 6


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (Image.fromarray(np.array([[[255, 0, 0], [0, 130, 0]]], np.uint8)), "equally light"),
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
    assert read_pattern(tmp_path / "a.npy").values.tolist() == GRID.tolist()


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat", "a.png", "a.txt", "a.xlsx"])
def test_unreadable_files(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xff\xfe0\x001\x00")
    with pytest.raises(adnn.InputError, match=name):
        read_pattern(tmp_path / name)


@pytest.mark.parametrize("suffix", ["png", "jpg", "gif", "bmp", "pgm", "webp", "tif", "npz", "mat"])
def test_a_file_that_is_cut_short_gets_one_line(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix in ("npz", "mat"):
        np.savez(path, x=PIXELS) if suffix == "npz" else savemat(path, {"x": PIXELS})
    else:
        photograph(8).save(path)
    whole = path.read_bytes()
    for length in (0, 10, len(whole) // 2):
        path.write_bytes(whole[:length])
        with pytest.raises(adnn.InputError, match=rf"^[^\n]*a\.{suffix}: [^\n]*$"):
            read_pattern(path)


def test_nan_in_an_image_or_an_array(tmp_path):
    holed = np.where(GRID, np.nan, 0).astype(np.float32)
    Image.fromarray(holed).save(tmp_path / "a.tif")
    np.save(tmp_path / "a.npy", holed)
    for source in ([tmp_path / "a.tif"], [tmp_path / "a.npy"], {"file": tmp_path / "a.npy"}, holed):
        with pytest.raises(adnn.InputError, match=r"NaN or infinity at \[0, 1\]"):
            load(source)


def test_a_header_that_claims_a_huge_shape(tmp_path):
    with (tmp_path / "a.npy").open("wb") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(stream, header)
    with pytest.raises(adnn.InputError, match="header claims 1000000 x 1000000"):
        read_pattern(tmp_path / "a.npy")


def test_nothing_is_unpickled(tmp_path, monkeypatch):
    objects = np.array([[0, 1], [1, 0]], object)
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", x=objects)
    (tmp_path / "b.npy").write_bytes(pickle.dumps(GRID))
    monkeypatch.setattr(pickle, "load", pytest.fail)
    for name in ("a.npy", "a.npz", "b.npy"):
        with pytest.raises(adnn.InputError, match=r"never unpickled|magic string"):
            load({"file": tmp_path / name})


def test_bad_paths_get_one_line(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.txt")).write_text(text())
    for source, message in [
        (tmp_path, r"caf\\xe9\.txt: its name is not .*UTF-8"),
        ("~nobody-at-all/x", "no such user"),
        ("x" * 5000, "too long"),
        ("adachy", "did you mean 'adachi'"),
    ]:
        with pytest.raises(adnn.InputError, match=message):
            load(source)


def test_a_folder_may_hold_scripts_and_notes_but_hides_no_pattern(tmp_path):
    (tmp_path / "note.txt").write_text("A musical note\n" + text("", ".", "#"))
    (tmp_path / "about.txt").write_text("Drawn in 2019, by hand.\n\n1. Scan at 300 dpi\n")
    for name in ("make.py", "Makefile", "README.md", "notes.txt", "plot.m"):
        (tmp_path / name).write_text("x = [0, 1]\n")
    patterns = load(tmp_path)
    assert [pattern.name for pattern in patterns] == ["note"]
    assert "about.txt, make.py" in remarks(patterns)[0]
    (tmp_path / "b.txt").write_text("The letter b\nO l O\nl O x\n")
    with pytest.raises(adnn.InputError, match=r"b\.txt: line 2"):
        load(tmp_path)
    (tmp_path / "b.txt").rename(tmp_path / "b.xlsx")
    with pytest.raises(adnn.InputError, match=r"b\.xlsx: .*convert it"):
        load(tmp_path)


def test_blank_and_identical_patterns_are_pointed_out():
    assert remarks(load([GRID, 1 - GRID])) == []
    assert remarks(load([GRID, 0 * GRID, GRID, GRID | 1])) == [
        "The stored pattern p2 is blank: all black.",
        "The stored pattern p4 is blank: all white.",
        "The stored patterns p1 and p3 are identical, so no cue can tell them apart.",
    ]


def test_only_our_own_adachi_cues_carry_a_note():
    assert not any(pattern.note for pattern in load("adachi") + load("numerals", "cues"))
    ours = load("adachi", "cues") + load("adachi", "untrained")
    assert len(ours) == 3 and all("not selected" in pattern.note for pattern in ours)


@pytest.mark.parametrize(
    "matrix",
    [np.arange(1.0, 10).reshape(3, 3), np.eye(3), np.random.default_rng(0).normal(size=(5, 5))],
)
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"index": False},
        {"header": False},
        {"index": False, "header": False},
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "index_label": "to"},
        {"decimal": ",", "index": False, "header": False},
    ],
)
def test_a_square_matrix_from_pandas(tmp_path, matrix, keys):
    pd.DataFrame(matrix).to_csv(tmp_path / "w.csv", **keys)
    assert load_matrix(tmp_path / "w.csv", None).weights.matrix().tolist() == matrix.tolist()


def test_an_empty_corner_does_not_make_a_header(tmp_path):
    (tmp_path / "w.csv").write_text(",1.5,2,3\n4,5,6,7\n8,9,1,2\n3,4,5,6\n")
    with pytest.raises(adnn.InputError, match="line 1 has an empty cell"):
        load_matrix(tmp_path / "w.csv", None)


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
    assert (listed.closest.reindex_like(runs.closest) == runs.closest).all()
    assert listed.nearest.sel(stimulus="a") == 1 == runs.nearest.sel(stimulus="b")
