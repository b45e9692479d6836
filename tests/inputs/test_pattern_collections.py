"""Many patterns in one file, and cues that say which stored pattern they belong to."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat

import adnn
from adnn.api.config import make_study
from adnn.inputs.patterns import sources

GRIDS = np.random.default_rng(1).integers(0, 2, (3, 5, 5)).astype(np.uint8)
ROWS = GRIDS.reshape(3, 25)
LETTERS, DIGITS, UNNAMED = ["A", "O", "x y"], ["7", "0", "3"], ["p1", "p2", "p3"]
FRAME = pd.DataFrame(ROWS)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(file, role="stored", **keys):
    return sources.load_patterns({"file": file, **keys}, role, sources.array_names())


def read(file, **keys):
    patterns = load(file, **keys)
    return [pattern.name for pattern in patterns], [pattern.grid.tolist() for pattern in patterns]


def lines(grid, separator=" ", marks="01"):
    return "".join(separator.join(marks[bit] for bit in row) + "\n" for row in grid)


def titled(titles, *style):
    return "\n".join(f"{t}\n{lines(g, *style)}" for t, g in zip(titles, GRIDS, strict=True))


def plain(frame):
    return frame.to_csv(index=False, header=False)


TEXTS = {
    "rows": (lines(ROWS, ","), {}, UNNAMED),
    "rows of bits": (lines(ROWS, ""), {}, UNNAMED),
    "double-spaced rows": (lines(ROWS).replace("\n", "\n\n"), {}, UNNAMED),
    "drawn rows": (lines(ROWS, "", ".#"), {"shape": [5, 5]}, UNNAMED),
    "a header": (FRAME.add_prefix("pixel").to_csv(index=False), {}, UNNAMED),
    "pandas": (FRAME.to_csv(), {}, UNNAMED),
    "a named index": (FRAME.set_axis(LETTERS).to_csv(), {}, LETTERS),
    "an index and labels": (FRAME.assign(label=DIGITS).to_csv(), {}, DIGITS),
    "an empty row and remarks": (
        FRAME.assign(label=LETTERS, remark="seen").to_csv().replace("\n2,", "\n,,\n2,"),
        {},
        LETTERS,
    ),
    "words first": (FRAME.set_axis(LETTERS).to_csv(header=False), {}, LETTERS),
    "words last": (plain(FRAME.assign(y=LETTERS)), {}, LETTERS),
    "numbers first": (FRAME.set_axis(DIGITS).to_csv(header=False), {}, DIGITS),
    "numbers last": (plain(FRAME.assign(y=DIGITS)), {"shape": [5, 5]}, DIGITS),
    "labels that count up": (FRAME.to_csv(header=False), {}, ["0", "1", "2"]),
    "a named column": (FRAME.assign(y=DIGITS).to_csv(), {"labels": "y"}, DIGITS),
    "labels after an index": (
        FRAME.set_axis(DIGITS).reset_index().set_axis(LETTERS).to_csv(),
        {"labels": "first"},
        DIGITS,
    ),
    "grids far below a title": ("Drawn by me in May\n\n" + titled(LETTERS), {}, LETTERS),
    "a numbered column": (plain(FRAME.assign(y=DIGITS)), {"labels": -1}, DIGITS),
    "listed labels": (lines(ROWS), {"labels": [7, 0, 3]}, DIGITS),
    "one-hot labels": (
        lines(np.hstack([ROWS, np.eye(8, dtype=int)[[7, 0, 3]]])),
        {"shape": [5, 5], "labels": "last"},
        DIGITS,
    ),
    "bits beside labels": (
        "".join(f"{d} {lines([r], '')}" for d, r in zip(DIGITS, ROWS, strict=True)),
        {},
        DIGITS,
    ),
    "columns": (lines(ROWS.T), {"shape": [5, 5]}, UNNAMED),
    "grids": ("\n\n".join(map(lines, GRIDS)), {}, UNNAMED),
    "grids parted by comments": ("# next\n".join(map(lines, GRIDS)), {}, UNNAMED),
    "grids in a sheet": (";;;;\n".join(lines(grid, ";") for grid in GRIDS), {}, UNNAMED),
    "grids without a gap": ("".join(map(lines, GRIDS)), {"shape": [5, 5]}, UNNAMED),
    "grids under letters": (titled(LETTERS), {}, LETTERS),
    "grids under digits": (titled(DIGITS, ""), {}, DIGITS),
    "drawings": ("\n".join(lines(grid, "", " #") for grid in GRIDS), {}, UNNAMED),
    "ragged drawings under a size": (
        "5\n\n" + titled(UNNAMED, "", " #").replace(" \n", "\n").replace("#\n\n", "#   \n \n"),
        {},
        UNNAMED,
    ),
    "drawings parted by blanks": ("     \n".join(lines(g, "", " 1") for g in GRIDS), {}, UNNAMED),
    "drawings under letters": (titled(LETTERS, "", ".#"), {}, LETTERS),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text(tmp_path, form):
    content, keys, names = TEXTS[form]
    (tmp_path / "a.data").write_text(content)
    assert read("a.data", **keys) == (names, GRIDS.tolist())


@pytest.mark.parametrize("keys", [{}, {"shape": [5, 5]}])
def test_one_drawing_is_one_pattern(tmp_path, keys):
    (tmp_path / "a.txt").write_text("7\n" + lines(GRIDS[0], "", ".#"))
    assert read("a.txt", **keys) == (["7"], GRIDS[:1].tolist())


def test_arrays_and_frames(tmp_path):
    np.save("stack.npy", 2.0 * GRIDS - 1)
    np.save("channel.npy", GRIDS[..., None])
    np.save("y.npy", [7, 0, 3])
    (tmp_path / "y.txt").write_text("7\n0\n3\n")
    np.savez("a.npz", images=GRIDS, flat=ROWS, y=[7.0, 0, 3], words=LETTERS)
    np.savez_compressed("each.npz", **dict(zip(LETTERS, GRIDS, strict=True)))
    cells = np.empty(3, object)
    cells[:] = list(GRIDS)
    by_columns = GRIDS.transpose(2, 1, 0).reshape(25, 3)
    savemat("a.mat", {"last": GRIDS.transpose(1, 2, 0), "names": np.array(LETTERS, object)})
    savemat("b.mat", {"first": GRIDS, "cells": cells, "flat": by_columns, "y": [7, 0, 3]})
    first, *others = (Image.fromarray(255 * grid) for grid in GRIDS)
    first.save("a.tif", save_all=True, append_images=others)
    for file, keys, names in [
        ("stack.npy", {}, UNNAMED),
        ("channel.npy", {"labels": "y.npy"}, DIGITS),
        ("stack.npy", {"labels": "y.txt"}, DIGITS),
        ("a.npz", {"key": "images", "labels": "y"}, DIGITS),
        ("a.npz", {"key": "flat", "labels": "words"}, LETTERS),
        ("each.npz", {"key": LETTERS}, LETTERS),
        ("a.mat", {"labels": "names"}, LETTERS),
        ("b.mat", {"key": "first", "labels": "y"}, DIGITS),
        ("b.mat", {"key": "cells"}, UNNAMED),
        ("b.mat", {"key": "flat", "shape": [5, 5], "order": "columns"}, UNNAMED),
        ("a.tif", {}, UNNAMED),
    ]:
        assert read(file, **keys) == (names, GRIDS.tolist()), (file, keys)


def test_grey_digits_split_alike_whatever_is_taken():
    rng = np.random.default_rng(0)
    ink = rng.integers(0, 2, (30, 8, 8))
    greys = np.where(ink, rng.integers(11, 17, ink.shape), rng.integers(0, 6, ink.shape))
    greys[4] //= 3
    ink[4] = 0
    np.savetxt("a.csv", np.column_stack([greys.reshape(30, 64), np.arange(30) % 3]), "%d", ",")
    with pytest.raises(adnn.InputError, match="one more than 8 x 8 pixels; add 'labels: first'"):
        load("a.csv")
    assert read("a.csv", labels="last")[1] == ink.tolist()
    assert read("a.csv", labels="last", take=[4, -1]) == (["1", "2"], ink[[4, -1]].tolist())
    assert read("a.csv", labels=64, threshold=13)[1] == (greys > 13).tolist()
    some = {"labels": "last", "take": {"start": 3, "stop": 11}, "only": [2, 0]}
    assert read("a.csv", **some)[0] == ["0-3", "2-5", "0-6", "2-8", "0-9", "2-11"]
    majorities = [(ink[first:12:3].sum(axis=0) > 1).tolist() for first in (3, 5)]
    assert read("a.csv", **some, average=True) == (["0", "2"], majorities)
    assert sources.to_bits(greys).values.tolist() == ink.tolist()


@pytest.mark.parametrize(
    ("file", "keys", "message"),
    [
        ("a.npz", {}, r"arrays x \(3 x 5 x 5\), flat \(3 x 25\); .*key: x"),
        ("a.npz", {"key": "flt"}, "did you mean 'flat'"),
        ("a.npz", {"key": "x", "labels": "yy"}, "did you mean 'y'"),
        ("a.npz", {"key": "x", "labels": "y"}, "there are 2 for 3 patterns"),
        ("a.npz", {"key": "x", "take": [3]}, "no pattern 3; use 0 to 2"),
        ("a.npz", {"key": "x", "take": [0, 0]}, "one twice"),
        ("a.npz", {"key": "x", "take": 2}, r"take: give positions from 0"),
        ("a.npz", {"key": "x", "shape": [4, 4]}, "5 x 5, not 4 x 4; .*'resize'"),
        ("a.npz", {"key": "flat", "shape": [4, 4]}, "25 values, but 4 x 4 is 16 pixels"),
        ("a.npz", {"key": "x", "only": 1}, "add 'labels'"),
        ("a.npz", {"key": "x", "resize": [9999, 9999]}, "over the 262,144 allowed"),
        ("a.npz", {"key": "x", "resize": 8}, "resize: give rows and columns"),
        ("a.npz", {"treshold": 3}, "did you mean 'threshold'"),
        ("a.npz", {"threshold": "medain"}, "did you mean 'median'"),
        ("last.npy", {}, "'axis: 0' for 10 patterns of 10 x 3, or 'axis: 2' for 3 of 10 x 10"),
        ("cube.mat", {}, "'axis: 0'"),
        ("grid.txt", {}, r"'shape: \[5, 5\]' for one pattern"),
        ("columns.txt", {}, r"'shape: \[5, 5\]' for a pattern in each column"),
        ("series.csv", {}, r"26 x 1; add 'shape: \[26, 1\]' for one pattern"),
        ("uneven.txt", {}, "grid 2 is 4 x 5 but grid 1 is 5 x 5"),
        ("hole.csv", {}, "line 2 has an empty cell"),
        ("typo.txt", {}, "line 1 has 'O'"),
        ("labelled.txt", {}, "one more than 5 x 5 pixels"),
    ],
)
def test_two_readings_or_a_fault_get_one_line(tmp_path, file, keys, message):
    np.savez("a.npz", x=GRIDS, flat=ROWS, y=[1, 2])
    np.save("last.npy", np.ones((10, 10, 3)))
    savemat("cube.mat", {"x": np.ones((4, 4, 4))})
    for name, content in {
        "grid.txt": lines(GRIDS[0]),
        "series.csv": pd.Series(ROWS[0]).to_csv(index=False),
        "columns.txt": lines(ROWS.T),
        "uneven.txt": "\n".join(map(lines, [GRIDS[0], GRIDS[1, 1:], GRIDS[2]])),
        "hole.csv": "a,b,c,d,label\n,7,3,9,x\n1,5,0,16,y\n4,4,8,2,z\n",
        "typo.txt": "".join("O " + lines([row[1:]]) for row in ROWS),
        "labelled.txt": lines(np.column_stack([ROWS, [0, 1, 1]])),
    }.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(adnn.InputError, match=message):
        load(file, **keys)


def cues(given):
    found = sources.load_cues(given, DIGITS, sources.array_names())
    return [(cue.name, target) for cue, target in found]


def test_no_cue_is_named_after_the_study_folder_or_one_above_it(tmp_path, monkeypatch):
    study = tmp_path / "private" / "study"
    for folder in (study / "noisy", study.parent / "noisy"):
        folder.mkdir(parents=True)
        for file in (folder / "0.pbm", folder.parent / "0.pbm"):
            Image.fromarray(GRIDS[0] > 0).save(file)
    monkeypatch.chdir(study)
    files = ["0.pbm", str(study.parent / "0.pbm"), str(study / "noisy/0.pbm"), "../noisy/0.pbm"]
    names = [name for name, _ in cues({0: files})]
    assert names == ["cue-0", "outside-0", "cue-noisy-0", "outside-noisy-0"]
    ((array, _),) = sources.load_cues({"a": GRIDS[0]}, ["a"], iter(["a"]), (5, 5))
    assert array.name == "cue-a"


@pytest.mark.parametrize("labels", ["first", "last", 0])
def test_labels_need_pixels_beside_them(labels):
    np.savetxt("one.csv", range(9), fmt="%d")
    with pytest.raises(adnn.InputError, match="single column"):
        load("one.csv", labels=labels)


def test_cues_find_their_stored_pattern_and_a_name_of_their_own(tmp_path):
    names = "noisy/0 noisy/7 worse/0 worse/3_b sub/0/a sub/0/b sub/7/a stray/9"
    for name in names.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(GRIDS[0] > 0).save(f"{name}.pbm")
    np.savez("a.npz", x=GRIDS, y=[0, 0, 3])
    assert cues({0: ["noisy/0.pbm", "worse/0.pbm"]}) == [("noisy-0", "0"), ("worse-0", "0")]
    assert cues(["noisy", {"folder": "worse", "invert": True}]) == [
        ("noisy-0", "0"),
        ("noisy-7", "7"),
        ("worse-0", "0"),
        ("3_b", "3"),
    ]
    assert cues("sub") == cues({"folder": "sub"}) == [("0-a", "0"), ("b", "0"), ("7-a", "7")]
    assert cues({"file": "a.npz", "labels": "y"}) == [("0-0", "0"), ("0-1", "0"), ("3-2", "3")]
    assert cues({7: {"file": "a.npz", "take": [2]}}) == [("a-2", "7")]
    assert cues({}) == []
    (one,) = sources.load_patterns(GRIDS[0], "cues", sources.array_names(), (5, 5))
    assert one.grid.tolist() == GRIDS[0].tolist()
    for given, message in [
        ("stray", "cues: stray/9.pbm is named after no stored pattern"),
        ({"file": "a.npz"}, "cues: a.npz has no labels"),
        ({"file": "a.npz", "labels": [0, 5, 3]}, r"a.npz\[1\] belongs to '5', .*'only'"),
        ({5: "noisy"}, "cues.5: no stored pattern has this name"),
    ]:
        with pytest.raises(adnn.InputError, match=message):
            cues(given)


def test_a_cue_whose_file_ends_in_a_bracket_goes_by_its_name(tmp_path):
    (tmp_path / "7-[2]").write_text(lines(GRIDS[0]))
    assert cues(["7-[2]"]) == [("7-[2]", "7")]


@pytest.mark.slow
def test_a_shape_that_is_given_is_kept(tmp_path):
    np.savetxt("rows.csv", ROWS, "%d", ",")
    np.save("stack.npy", ROWS[:, None])
    (tmp_path / "folder").mkdir()
    np.savetxt("folder/a.csv", ROWS[:1], "%d", ",")
    for stored, shape in [
        ({"file": "rows.csv", "shape": [1, 25]}, (1, 25)),
        ({"file": "rows.csv", "resize": [25, 1]}, (25, 1)),
        ({"folder": "folder", "shape": [1, 25]}, (1, 25)),
        ({"file": "stack.npy"}, (1, 25)),
        (ROWS[:, None], (1, 25)),
        ({"file": "rows.csv"}, (5, 5)),
        ("folder", (5, 5)),
        (ROWS, (5, 5)),
    ]:
        for untrained in ([], GRIDS[:1]):
            runs = adnn.sweep(stored, untrained=untrained, steps=1, transient=0)
            assert (runs.rows, runs.columns) == shape, stored


def test_a_remark_says_when_real_values_were_made_black_and_white(tmp_path):
    def remarked(stored):
        return [said for said in make_study(stored=stored).remarks() if "black and white" in said]

    real = np.random.default_rng(0).normal(size=(2, 4, 4))
    np.save(stack := tmp_path / "stack.npy", real)
    np.savetxt(single := tmp_path / "single.txt", real[0])
    assert "p1 and p2" in remarked(real)[0]
    assert "p1 and p2" in remarked({"file": str(stack)})[0]
    assert "values of single had" in remarked([str(single)])[0]
    assert not remarked(np.sign(real))
    assert not remarked({"file": str(stack), "threshold": 0})
    assert not remarked("adachi")
