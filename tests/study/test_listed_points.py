"""Tables of points as programs save them, and the columns of text that label the points."""

import csv

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.api.config import make_study
from adnn.study.store.netcdf import save

from support.folder import Folder, edit

SHORT = {"transient": 60, "steps": 40, "threads": 1}
POINTS = {"r": [3.2, 3.9], "bias": [0.0, -0.01]}
FRAME = pd.DataFrame(POINTS)
NAMES = ["slow, cold", "Cell #2"]


class Logistic(adnn.Model):
    state = ("u",)
    initial = {"u": {"uniform": [0.2, 0.8]}}
    r: float = 4
    bias: float = 0

    def step(self, net, u):
        return self.r * u * (1 - u) + self.bias


def read(points):
    study = make_study(variant=Logistic, points=points)
    return study.points, study.point_labels


def text(*lines):
    return lambda path: path.write_text("\n".join(lines) + "\n")


WRITERS = {
    "pandas": (FRAME.to_csv, {}),
    "pandas, filtered": (FRAME.set_axis([7, 3]).to_csv, {}),
    "pandas, twice": (FRAME.assign(**{"Unnamed: 0": [0, 1]}).to_csv, {}),
    "pandas, labels": (FRAME.assign(name=NAMES).to_csv, {"name": NAMES}),
    "pandas, row names": (FRAME.set_axis(NAMES).to_csv, {"point_name": NAMES}),
    "write.csv": (text('"","r","bias"', '"1",3.2,0', '"2",3.9,-0.01'), {}),
    "write.csv2": (text('"";"r";"bias"', '"1";3,2;0', '"2";3,9;-0,01'), {}),
    "write.table": (
        text('"r" "bias" "name"', '"1" 3.2 0 "slow, cold"', '"2" 3.9 -0.01 "Cell #2"'),
        {"name": NAMES},
    ),
    "write.table, quotes": (
        text('"r" "bias" "name"', '"1" 3.2 0 ""', r'"2" 3.9 -0.01 "say \"hi\" # twice"'),
        {"name": ["", 'say "hi" # twice']},
    ),
    "write.table, backslashes": (
        text('"name" "r" "bias"', r'"a\" "5\" disk" 3.2 0', r'"b" "c\" 3.9 -0.01'),
        {"point_name": ["a\\", "b"], "name": ['5" disk', "c\\"]},
    ),
    "spreadsheet, title": (
        text("Points,,", ",,", "r,name,bias", "3.2,a # 1,0", "3.9,a # 2,-0.01"),
        {"name": ["a # 1", "a # 2"]},
    ),
    "savetxt": (lambda path: np.savetxt(path, FRAME, header="r bias"), {}),
    "savetxt, commas": (lambda p: np.savetxt(p, FRAME, delimiter=",", header="a b c\nr, bias"), {}),
    "spreadsheet": (
        text("#;Cell type;r;bias", "1;1,5;3,2;0", "2;x;3,9;−0,01"),
        {"Cell_type": ["1,5", "x"]},
    ),
}


@pytest.mark.parametrize(("write", "labels"), WRITERS.values(), ids=WRITERS)
def test_points_are_the_same_however_they_were_saved(tmp_path, write, labels):
    write(tmp_path / "p.csv")
    assert read(tmp_path / "p.csv") == (POINTS, labels)


@pytest.mark.parametrize("lines", [('"r"', '"1" 3.5'), ("# r", "3.5e+00"), (",r", "0,3.5")])
def test_one_point_of_one_parameter(tmp_path, lines):
    text(*lines)(tmp_path / "p.txt")
    assert read(tmp_path / "p.txt") == ({"r": [3.5]}, {})


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "names",
    [
        ["a # note", "b"],
        ["a # 1", "a # 2"],
        ["7 # lucky", "b"],
        ["end #", ""],
        ["a # b; c", "a # b, c"],
        ["1;2;3", "1, 2, 3"],
        ['a "b" # c', "back\\"],
    ],
)
def test_a_saved_label_is_kept_whole(tmp_path, separator, names):
    for column in range(3):
        frame = FRAME.copy()
        frame.insert(column, "batch # id", names)
        for index in (True, False):
            frame.to_csv(tmp_path / "p.csv", sep=separator, index=index)
            assert read(tmp_path / "p.csv") == (POINTS, {"batch_id": names})


@pytest.mark.parametrize(
    ("lines", "labels"),
    [
        (("r,bias # both", "3.2,0 # slow", "#3.5,0", "3.9,-0.01 # a, b"), {}),
        (("name,r,bias", "a # 1,3.2,0", "# next,,", "b,3.9,-0.01 # x"), {"name": ["a # 1", "b"]}),
        (("r,bias,name", '3.2,0,"a" # slow', '3.9,-0.01,"b" #fast'), {"name": ["a", "b"]}),
        (("r bias name", "3.2 0 a # slow", "3.9 -0.01 b"), {"name": ["a", "b"]}),
    ],
)
def test_a_comment_may_follow_a_value_or_a_quote(tmp_path, lines, labels):
    text(*lines)(tmp_path / "p.csv")
    assert read(tmp_path / "p.csv") == (POINTS, labels)


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        (("name,r", "a,3.2", "#,3.9"), "line 3 may be a comment.*double quotes"),
        (("name,r", ",3.2", "#1,3.9"), "line 3 may be a comment.*double quotes"),
        ((",r", "0,3.2", "#1,3.9"), "line 3 may be a comment.*double quotes"),
        (("name,r,note", "#1,3.2,", "b,3.9,x"), "line 2 may be a comment"),
        (("name,r,note", "#1,3.2,x", "a,3.5,y", "b,3.9,7"), "line 2 may be a comment"),
        (("batch # id,r", "#1,3.2"), "line 2 may be a comment"),
        (("name,r", "a # 1,3.2 # slow"), "line 2: r: .*not '3.2 # slow'"),
        (("r,gamma", "3.2,1 # weak", "3.9,2"), "'gamma' is no parameter"),
    ],
)
def test_a_hash_neither_drops_a_point_nor_hides_a_wrong_name(tmp_path, lines, fault):
    text(*lines)(tmp_path / "p.csv")
    with pytest.raises(adnn.InputError, match=fault):
        read(tmp_path / "p.csv")


def test_a_rare_label_is_kept_whole_under_a_title(tmp_path):
    text("Points", "r,bias,name", "3.2,0,", "3.5,0,", "3.9,0,a # note")(tmp_path / "p.csv")
    assert read(tmp_path / "p.csv")[1] == {"name": ["", "", "a # note"]}


def test_frames_and_lists_have_labels_too():
    labelled = FRAME.assign(name=NAMES)
    for given in (labelled, labelled.set_index("name"), labelled.set_index("r")):
        assert read(given) == (POINTS, {"name": NAMES})
    assert read(FRAME.rename_axis("id")) == (POINTS, {})
    some = [{"r": 3.2, "bias": 0}, {"r": 3.9, "bias": -0.01, "name": "two\nlines"}]
    for given in (some, pd.DataFrame(some).convert_dtypes()):
        assert read(given) == (POINTS, {"name": ["", "two lines"]})


@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        ({"bais": NAMES}, "did you mean 'bias'"),
        ({"Variant": NAMES}, "did you mean 'variant'"),
        ({"trials": NAMES}, "named like 'trials', which cannot change from point to point"),
        ({"grahp": NAMES}, "named like 'graph'"),
        ({"gamma": [1, "NA"]}, "'gamma' is no parameter of this study, and only a column of text"),
        ({"": [0.5, 0.6]}, "a column of numbers has no name"),
        ({"regime": NAMES}, "'regime' is reserved for a variable of this study's results"),
        ({"u": NAMES}, "'u' is reserved for a state variable"),
        ({"my name": NAMES, "my-name": NAMES}, "two columns would be named 'my_name'"),
        ({"?": NAMES}, "cannot name a column"),
        ({"name": ["x" * 501, ""]}, "point 0: name: it is over the limit"),
    ],
)
def test_a_column_that_cannot_be_a_label_is_refused(columns, fault):
    with pytest.raises(adnn.InputError, match=f"^points: .*{fault}"):
        read(FRAME.assign(**columns))


def test_labels_alone_are_no_points():
    with pytest.raises(adnn.InputError, match="give a column per parameter"):
        read([{"name": "x"}])


def sweep(names=None, **keys):
    points = FRAME if names is None else FRAME.assign(name=names)
    return adnn.sweep(variant=Logistic, points=points, trials=2, **SHORT, **keys)


@pytest.mark.parametrize("names", [NAMES, ["é $x^$", "é $x^$"], ["", ""]])
def test_a_label_reaches_the_results_and_changes_nothing_else(tmp_path, names):
    save(sweep(names), tmp_path / "runs.nc")
    plain = sweep()
    with adnn.open_results(tmp_path / "runs.nc") as runs:
        assert (runs.name.dims, runs.name.values.tolist()) == (("point",), names)
        xr.testing.assert_equal(runs.drop_vars("name"), plain)
        table = adnn.summary_table(runs)
        assert table.pop("name").tolist() == names
        pd.testing.assert_frame_equal(table, adnn.summary_table(plain))
        assert adnn.summary_table(runs.isel(point=1)).name.tolist() == names[1:]
        assert adnn.replay(runs.isel(point=1, trial=0), variant=Logistic).matches_record
        assert [axes.get_xlabel() for axes in adnn.plot.scatter(runs).axes] == ["$r$", "bias"]


def test_a_point_can_be_selected_by_its_label():
    chosen = sweep(NAMES).set_xindex("name").sel(name="Cell #2")
    assert adnn.summary_table(chosen)[["name", "r"]].values.tolist() == [["Cell #2", 3.9]]


def test_labels_survive_joining():
    def names(parts, dim):
        return adnn.summary_table(adnn.concat(parts, dim)).name.tolist()

    labelled = sweep(NAMES)
    assert names([sweep(), labelled], "point") == ["", "", *NAMES]
    for other in (sweep(NAMES, seed=1), sweep(seed=1)):
        assert names([labelled, other], "trial") == names([other, labelled], "trial") == NAMES
    renamed = sweep(["a", "b"], seed=1)
    assert names([labelled, renamed], pd.Index([1, 2], name="day")) == [*NAMES, "a", "b"]
    with pytest.raises(adnn.InputError, match=r"different labels; .*drop_vars\('name'\)"):
        adnn.concat([labelled, renamed], "trial")


def test_a_schedule_keeps_the_labels_and_a_diagram_does_without():
    keys = SHORT | {"points": [{"k_r": 0.8, "name": "a"}, {"k_r": 0.7, "name": "b"}]}
    switching = adnn.switching("adachi", [{"cue": "p1", "steps": 80}], **keys)
    assert switching.name.values.tolist() == ["a", "b"]
    assert "name" not in adnn.bifurcation("adachi", "alpha", alpha=[5, 10], **keys).coords


@pytest.mark.slow
def test_the_workflow_follows_an_edited_label_without_simulating(tmp_path):
    study = {"stored": "adachi", "stimuli": ["p1"], "points": "p.csv", "transient": 60, "steps": 40}
    folder = Folder(tmp_path, {"studies": {"listed": study}})
    pd.DataFrame({"k_r": [0.8, 0.9], "name": ["first", "007"]}).to_csv(folder / "p.csv")
    folder.run("results/listed/runs.nc")
    shards = folder.shards()

    edit(folder / "p.csv", "first", "=1+<b>")
    assert folder.planned().keys() >= {"merge"} and "simulate" not in folder.planned()
    folder.run()
    assert folder.shards() == shards
    assert folder.dataset("listed").name.values.tolist() == ["=1+<b>", "007"]
    for table in ("recognition.csv", "retrievals.csv", "best.csv"):
        with (folder / "results/listed" / table).open() as file:
            assert {row["name"] for row in csv.DictReader(file)} == {"'=1+<b>", "007"}
    report = (folder / "results/report.html").read_text()
    assert "=1+&lt;b&gt;" in report and "=1+<b>" not in report
