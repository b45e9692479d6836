"""Tables in text are read as they are meant, or refused by line. Here " / " parts lines."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import adnn
from adnn.inputs.connections.matrices import Matrix, load_matrix, read_weights_key
from adnn.inputs.patterns import sources
from adnn.inputs.reading.records import read_records


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(content, name="a.csv"):
    with open(name, "w", encoding="utf-8") as file:  # noqa: PTH123
        file.write(content.replace(" / ", "\n") + "\n")
    return name


def weights(source, neurons=None):
    matrix = load_matrix(source, neurons)
    return sparse.csr_array(matrix.values).toarray().tolist(), " ".join(matrix.nodes)


RING = [[0, 0.5, 0], [0, 0, 0.25], [2, 0, 0]]
CHAIN = np.eye(4, k=1).tolist()


@pytest.mark.parametrize(
    ("content", "expected", "nodes"),
    [
        (",a,b,c / b,0,0,0.25 / c,2,0,0 / a,0,0.5,0", RING, "a b c"),
        ("to,a,b,c / b,0,0,0.25 / c,2,0,0 / a,0,0.5,0", RING, "a b c"),
        ("#,a,b,c / b,0,0,0.25 / c,2,0,0 / a,0,0.5,0", RING, "a b c"),
        ('"a" "b" "c" / "b" 0 0 0.25 / "c" 2 0 0 / "a" 0 0.5 0', RING, "a b c"),
        ("Mouse 7 /  / ;a;b;c / b;0;0;0,25 / c;2;0;0 / a;0;0,5;0", RING, "a b c"),
        (",a,#b,c / #b,0,0,0.25 / c,2,0,0 / a,0,0.5,0", RING, "a #b c"),
        (",7,3,9 / 3,0,0,0.25 / 9,2,0,0 / 7,0,0.5,0", RING, "7 3 9"),
        ("id,7,3,9 / 3.0,0,0,0.25 / 9.0,2,0,0 / 7.0,0,0.5,0", RING, "7 3 9"),
        (",0,1,2 / 1,0,0,0.25 / 2,2,0,0 / 0,0,0.5,0", RING, ""),
        (",a,b,c / B,0,0,0.25 / C,2,0,0 / A,0,0.5,0", RING, "a b c"),
        ("to,a,b,c / ,nS,nS,nS / b,0,0,0.25 / c,2,0,0 / a,0,0.5,0", RING, "a b c"),
        (",2,3,1 / 1,2,0,0 / 2,0,0.5,0 / 3,0,0,0.25", RING, "2 3 1"),
        (",1,2,0 / 0,2,0,0 / 1,0,0.5,0 / 2,0,0,0.25", RING, "1 2 0"),
        ("from\\to,a,b,c / b,0.5,0,0 / c,0,0.25,0 / a,0,0,2", RING, "a b c"),
        (",pre,post,c / post,0,0,0.25 / c,2,0,0 / pre,0,0.5,0", RING, "pre post c"),
        (",C #1,C #2,C #x / C #2,0,0,0.25 / C #x,2,0,0 / C #1,0,0.5,0", RING, "C #1 C #2 C #x"),
        (",a,b,c # x / b,0,0,0.25 / c # x,2,0,0 / a,0,0.5,0", RING, "a b c # x"),
        (",a,b,c # the nodes / b,0,0,0.25 / c,2,0,0 / a,0,0.5,0", RING, "a b c"),
        # By position
        (",1,2,3 / 0,0,0.5,0 / 1,0,0,0.25 / 2,2,0,0", RING, ""),
        (",V1,V2,V3 / 1,0,0.5,0 / 2,0,0,0.25 / 3,2,0,0", RING, "V1 V2 V3"),
        (",a,b,c / z,0,0.5,0 / y,0,0,0.25 / x,2,0,0", RING, "a b c"),
        (",X1,X2,X3 / 1,0,0.5,0 / 2,0,0,0.25 / 3,2,0,0", RING, "X1 X2 X3"),
        ("# from column to row / 0 1 0 0 / 0 0 1 0 / 0 0 0 1 / 0 0 0 0", CHAIN, ""),
        ("x,0,0.5,0 / y,0,0,0.25 / z,2,0,0", RING, "x y z"),
        ("101,205,7 / 0,0.5,0 / 0,0,0.25 / 2,0,0", RING, "101 205 7"),
        ("1,3a,4 / 0,0.5,0 / 0,0,0.25 / 2,0,0", RING, "1 3a 4"),
        ("# weights / 0,0.5,0 / #9,9,9 / 0,0,0.25 # weak / 2,0,0", RING, ""),
        ("x,1,2,3 / y,4,5,6 / z,7,8,9", [[1, 2, 3], [4, 5, 6], [7, 8, 9]], "x y z"),
    ],
)
def test_rows_follow_their_labels(content, expected, nodes):
    assert weights(write(content)) == (expected, nodes)


def test_a_shuffled_frame_is_the_same_matrix_in_memory_and_in_a_file():
    rng = np.random.default_rng(0)
    for names in (list("abcdef"), [11, 12, 13, 14, 15, 16], ["x, y", "C #1", "é", "1", "2", "3b"]):
        values = rng.normal(size=(6, 6)) * (rng.random((6, 6)) < 0.7)
        frame = pd.DataFrame(values, names, names).iloc[[4, 0, 5, 1, 3, 2]]
        for separator in ",;\t":
            frame.to_csv("a.csv", sep=separator)
            assert weights("a.csv") == (values.tolist(), " ".join(map(str, names)))
        assert weights(frame) == weights(frame.convert_dtypes()) == weights("a.csv")


@pytest.mark.parametrize(
    ("content", "message", "expected", "nodes"),
    [
        (
            '"","V1","X8B" / "V1",0,1 / "8B",2,0',
            "only its rows name '8B', and only its columns name 'X8B'",
            [[0, 1, 0], [0, 0, 0], [2, 0, 0]],
            "V1 X8B 8B",
        ),
        (
            ",a,b,Total / a,0,1,1 / b,2,0,2",
            "only its columns name 'Total'",
            [[0, 1, 1], [2, 0, 2], [0, 0, 0]],
            "a b Total",
        ),
        (
            ",1,2 / 1,0,1 / 2,2,0 / Mean,1,0.5",
            "only its rows name 'Mean'",
            [[0, 1, 0], [2, 0, 0], [1, 0.5, 0]],
            "1 2 Mean",
        ),
        # Pivot tables of ids, whose rows happen to count up
        ("to,0,1 / 1,5,0 / 2,0,7", "rows name '2'", [[0, 0, 0], [5, 0, 0], [0, 7, 0]], ""),
        (",0,1,2 / 0,0,5,0 / 1,0,0,7", "columns name '2'", [[0, 5, 0], [0, 0, 7], [0, 0, 0]], ""),
    ],
)
def test_a_node_on_one_side_only_needs_the_key_missing(content, message, expected, nodes):
    frame = pd.read_csv(write(content), index_col=0)
    for source in ("a.csv", frame):
        with pytest.raises(adnn.InputError, match=f"{message}.*missing: zero"):
            weights(source)
        assert weights({"file": source, "missing": "zero"}) == (expected, nodes)


def test_with_the_key_missing_no_name_need_be_on_both_sides():
    source = {"file": write(",a / b,3"), "missing": "zero"}
    assert weights(source) == ([[0, 0], [3, 0]], "a b")


class Rate(adnn.Model):
    state = ("h",)
    initial = {"h": 0.1}

    def step(self, net, h):
        return net.weights @ np.tanh(h)


def test_a_corner_that_names_both_ends_is_obeyed_and_one_word_is_pointed_out(recwarn):
    def remarks(source):
        return json.loads(adnn.sweep(variant=Rate, weights=source, transient=0, steps=2).remarks)

    assert remarks(write("to\\from,a,b / a,0,1 / b,0,0")) == []
    assert remarks(write("from\\to,a,b / a,0,1 / b,0,0")) == []
    assert weights("a.csv") == weights({"file": "a.csv", "transpose": True})
    assert weights("a.csv")[0] == [[0, 0], [1, 0]]
    assert weights({"file": "a.csv", "transpose": False})[0] == [[0, 1], [0, 0]]
    write("source,a,b / a,0,1 / b,0,0")
    for transpose in (True, False):
        assert remarks({"file": "a.csv", "transpose": transpose}) == []
    assert not [warning for warning in recwarn if "corner" in str(warning.message)]
    with pytest.warns(UserWarning, match="transpose: true"):
        assert "corner cell 'source'" in remarks("a.csv")[0]


LINKS = [[0, 0, 2], [0.5, 0, 0], [0, 0.25, 0]]


@pytest.mark.parametrize(
    ("content", "keys", "expected", "nodes"),
    [
        ("source,target,weight / 0,1,0.5 / 1,2,0.25 / 2,0,2", {}, LINKS, ""),
        ("# From To / 0 1 0.5 / 1 2 0.25 / 2 0 2", {"edges": True}, LINKS, ""),
        ("# source target weight / 0 1 0.5 / 1 2 0.25 / 2 0 2", {}, LINKS, ""),
        ("PRE\tPost\tsynapses / 1\t2\t0.5 / 2\t3\t0.25 / 3\t1\t2", {"first": 1}, LINKS, ""),
        ("from;to;w / n2;n10;0,5 / n10;x;0,25 / x;n2;1 / x;n2;1", {}, LINKS, "n2 n10 x"),
        (",source,target,weight / 0,0,1,0.5 / 1,1,2,0.25 / 2,2,0,2", {}, LINKS, ""),
        ("Source,Target,Type,Weight / a,b,x,0.5 / b,c,x,0.25 / c,a,y,2", {}, LINKS, "a b c"),
        ("source,target,weight / 1,0,0.5 / 2,1,0.25 / 0,2,2", {"transpose": True}, LINKS, ""),
        ("0,1,0.5 / #5,6,1 / 1,2,0.25 / 2,0,2", {"edges": True}, LINKS, ""),
        ('V 1,V 2 / V 2,"#3"', {"edges": True}, [[0, 0, 1], [0, 0, 0], [0, 1, 0]], "#3 V 1 V 2"),
        ("from,to / é,x / x,e\u0301", {}, [[0, 1], [1, 0]], "x é"),
        ("0 2", {"edges": True, "first": 0}, [[0, 0, 0], [0, 0, 0], [1, 0, 0]], ""),
        ("from,to,weight / 0,1,2 / 1,1,3", {"directed": False}, [[0, 2], [2, 3]], ""),
        ("source,target,weight / 1,2,0.5 / 2,3,0.25 / 3,1,2", {}, LINKS, ""),
        # Columns in another order
        ("target,source,weight / 1,0,0.5 / 2,1,0.25 / 0,2,2", {}, LINKS, ""),
        ("weight,to,from / 0.5,b,a / 0.25,c,b / 2,a,c", {}, LINKS, "a b c"),
        ("From w To / 0 0.5 1 / 1 0.25 2 / 2 2 0", {}, LINKS, ""),
        ("# target source weight / 1,0,0.5 / 2,1,0.25 / 0,2,2", {}, LINKS, ""),
        ("# target <- source / 1 0 0.5 / 2 1 0.25 / 0 2 2", {}, LINKS, ""),
        (",pre,post,weight / 7,a,b,0.5 / 3,b,c,0.25 / 4,c,a,2", {}, LINKS, "a b c"),
        ('"from" "to" "weight" / "1" 1 2 0.5 / "2" 2 3 0.25 / "3" 3 1 2', {}, LINKS, ""),
        # The column of weights
        ("from,to,Weight (nS) / 0,1,0.5 / 1,2,0.25 / 2,0,2", {}, LINKS, ""),
        ("from,to,id,g / 0,1,7,0.5 / 1,2,8,0.25 / 2,0,9,2", {"weight": "g"}, LINKS, ""),
        ("source,target,id / 0,1,7 / 1,0,8", {"weight": "none"}, [[0, 1], [1, 0]], ""),
        ("0 1 7 x / 1 0 8 y", {"edges": True, "weight": "none"}, [[0, 1], [1, 0]], ""),
        # Gephi's types
        ("Source,Target,Type,Id,Weight / 0,1,Undirected,0,2", {}, [[0, 2], [2, 0]], ""),
        ("Source,Target,Type / 0,1,Undirected", {"directed": True}, [[0, 0], [1, 0]], ""),
        (
            "Source,Target,Type / 0,1,Undirected / 1,2,Directed",
            {},
            [[0, 1, 0], [1, 0, 0], [0, 1, 0]],
            "",
        ),
        # Files that were joined end to end, and names that look like something else
        ("from,to / a,b / From,To / b,a / \ufefffrom,to", {}, [[0, 1], [1, 0]], "a b"),
        ("from,to,weight / pre,post,2", {}, [[0, 2], [0, 0]], "post pre"),
        ("post,pre / pre,pre", {"edges": True}, [[0, 0], [1, 1]], "post pre"),
        ('from,to / Cell #1,"Cell #2" # new', {}, [[0, 0], [1, 0]], "Cell #1 Cell #2"),
        ("from,to / a # 1,b # 2 / b # 2,a # 1", {}, [[0, 1], [1, 0]], "a # 1 b # 2"),
        ("from,to / a,a # x / a # x,a", {}, [[0, 1], [1, 0]], "a a # x"),
        ("from,to # ends / 0,1 # weak", {}, [[0, 0], [1, 0]], ""),
        ("from,to,weight / a,b,2 # strong", {}, [[0, 0], [2, 0]], "a b"),
        ("a b # weak, new / b a # strong, old", {"edges": True}, [[0, 1], [1, 0]], "a b"),
        (
            "from;to;w / C #1;C #2;0,5 / C #2;C #10;0,25 / C #10;C #1;2",
            {},
            LINKS,
            "C #1 C #2 C #10",
        ),
    ],
)
def test_a_list_of_links(content, keys, expected, nodes):
    assert weights({"file": write(content), **keys}) == (expected, nodes)


def test_links_in_a_frame_and_in_a_larger_network():
    frame = pd.DataFrame({"source": list("abc"), "target": list("bca"), "weight": [0.5, 0.25, 2]})
    assert weights(frame) == (LINKS, "a b c")
    assert weights(write("from,to / 1,0"), 3)[0] == [[0, 1, 0], [0, 0, 0], [0, 0, 0]]
    with pytest.raises(adnn.InputError, match="3 x 3, but the network has 4 neurons"):
        weights(frame, 4)
    with pytest.raises(adnn.InputError, match=r"line 2 has the id 3, .* 0 to 2; .*'first: 1'"):
        weights(write("from,to / 0,3"), 3)


def test_a_frame_of_links_takes_the_keys_of_a_file():
    frame = pd.DataFrame({"g": [0.5, 0.25, 2], "target": [2, 3, 1], "source": [1, 2, 3]})
    with pytest.raises(adnn.InputError, match="weight: g"):
        weights(frame)
    assert weights({"file": frame, "weight": "g"}) == (LINKS, "")
    labels, _ = read_weights_key([{"file": frame, "weight": w} for w in ("g", "none")], None)
    assert labels == ["matrix1", "matrix2"]
    with pytest.raises(adnn.InputError, match="'weight' is for a file or a DataFrame"):
        weights({"file": np.eye(2), "weight": "g"})


@pytest.mark.parametrize(
    ("links", "keys", "neurons", "size", "source_and_target"),
    [
        ("1,2", {}, None, 2, (0, 1)),
        ("1,2", {}, 2, 2, (0, 1)),
        ("1,2", {}, 3, 3, (1, 2)),
        ("1,2", {"first": 0}, None, 3, (1, 2)),
        ("1,2", {"first": 1}, 3, 3, (0, 1)),
        ("2,5", {}, 5, 5, (1, 4)),
        ("2,5", {}, 8, 8, (2, 5)),
        ("2,5", {"first": 1}, None, 5, (1, 4)),
    ],
)
def test_the_first_id_follows_from_the_key_the_size_or_the_ids(
    links, keys, neurons, size, source_and_target
):
    expected = np.zeros((size, size))
    expected[source_and_target[::-1]] = 1
    source = {"file": write(f"from,to / {links}"), **keys}
    assert weights(source, neurons)[0] == expected.tolist()


def test_the_suffix_of_a_list_of_links_says_what_it_is():
    assert weights(write("0 1 0.5 / 1 2 0.25 / 2 0 2", "a.edgelist")) == (LINKS, "")


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (",a,b / a,1,2 / a,3,4", {}, "several rows are labelled 'a'"),
        ("a,b,c,d / 1,0,0,2 / 1,0,3,0 / 0,4,0,0", {}, "3 x 4; give a square matrix"),
        ("a,b,0.5 / b,c,1 / c,a,2", {}, "edges: true"),
        ("a,b / b,c", {}, "edges: true"),
        ("0,1,0.5 / 1,2,1 / 2,3,1 / 3,0,1", {}, "4 x 3; .*edges: true"),
        ('"1,250",0 / 0,1', {}, "line 1 has '1,250', in which ',' may mark"),
        ("1.250;0,5 / 0;1", {}, "line 1 has '1.250', in which '.' may mark"),
        (",a,All / a,1,1 / All,1,1", {}, "its last row, 'All', looks like a sum"),
        ('a,"b / 1,0 / 0,1', {}, "line 1 has a quote that is not closed"),
        ("0,1 / 1,0", {"directed": False}, "add 'edges: true'"),
        ("0,1 / 1,0", {"key": "W"}, "only .npz and .mat"),
        ("from,to", {}, "no rows"),
        ("from,to / 0,1 / 2,0 / 1,0", {"directed": False}, "line 4 is the reverse of line 2"),
        ("from,to / 0,1", {"first": 1}, "line 2 has the id 0, .*'first: 0'"),
        ("from,to / 0,1.5", {}, "line 2 has the id 1.5"),
        ("from,to / 0,720575940621039145", {}, "line 2 has the id .*names that are no numbers"),
        ("from,to / a,b", {"first": 1}, "the nodes have names"),
        ("from,to,weight / a,,1", {}, "line 2 has an empty cell"),
        ("from,to,weight / a,b,1 / b,a,strong", {}, "line 3 has 'strong'"),
        ("from,to,kind,count / a,b,x,1", {}, "kind, count; name it by the key 'weight'"),
        ("source,target,id / 0,1,0 / 1,0,1", {}, "weight: id}, or set 'weight: none'"),
        ("pre,post,# / a,b,7", {}, "weight: #"),
        ("# source target id / 0 1 0 / 1 0 1", {}, "weight: id"),
        ("from,to,gain / a,b,1", {"weight": "gian"}, "did you mean 'gain'"),
        ("0,1,2,3 / 1,0,2,3", {"edges": True}, "4 columns and no header"),
        ("0,1 / 1,0", {"weight": "w"}, "'weight' is for a list of links"),
        ("from,to / a,b", {"missing": "zero"}, "'missing' is for a square table"),
        ("from,to / 7,250000", {}, "go up to 250000, with gaps.*'neurons'.*first"),
        ("from,to / 0,1 / 1,3", {}, "no link has the id 2"),
        ("from,to,type / 0,1,Undirected / 1,0,Undirected", {}, "reverse .*'directed: true'"),
        ("from,to,type / 0,1,Undirected / 1,2,Mutual", {}, "line 3 has the type 'mutual'"),
        ("from,to / MT,V1 / V1,mt", {}, "'MT' and 'mt' differ only in case"),
        ("from,to / a,b / b,a #weak", {}, "'a #weak' may be a node, or the node 'a' and a comment"),
        ("from,to / a,b # 1 / a,b # 2", {}, "line 2 ends in 'b # 1', .*double quotes"),
        ("from,to / a,b / b,a # weak", {}, "line 3 ends in 'a # weak', .*line of its own"),
        ("a,b # 2 / 0,1 / 2,0", {}, "line 1 ends in 'b # 2', .*double quotes"),
        ("a,7 # x / 0,1 / 2,0", {}, "line 1 ends in '7 # x'"),
        ("from,to,weight / a,b,1 / #,a,1", {}, "line 3 may be a comment, .*double quotes"),
        ("from,to / a,b / to,from / b,a", {}, "line 3 looks like a second header"),
        ("a,b / from,to / b,a", {"edges": True}, "line 1 may be a link"),
        ("src,dst,weight / 0,1,0.5 / 1,2,0.25 / 2,0,2", {}, "head its columns source,target"),
        ("src,dst,weight / a,b,0.5", {"edges": True}, "line 1 looks like a header"),
        ("0 1 {'weight': 0.5}", {}, "{'weight': ...}.*write_weighted_edgelist"),
        ("# made by networkx / a,b,{}", {"edges": True}, "write_weighted_edgelist"),
        (",X2,X1 / 1,0,1 / 2,3,0", {}, "only its rows name '1', '2', and only its columns"),
        (",a,Mean / a,1,1 / Mean,1,1", {}, "its last column, 'Mean', looks like"),
        ("a,Total / 1,1 / 1,1", {}, "its last column, 'Total', looks like"),
        ("from,to,weight / a,b,1 / #c,a,1", {}, "line 3 may be a comment, .*double quotes"),
        ("u,v / 0,1 / 1,2", {"edges": True}, "line 1 looks like a header"),
    ],
)
def test_a_doubtful_matrix_is_refused(content, keys, message):
    with pytest.raises(adnn.InputError, match=rf"^a\.csv: .*{message}"):
        weights({"file": write(content), **keys})


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("neurons", [None, 99, 100])
def test_a_header_is_no_missing_row(index, neurons):
    pd.DataFrame(np.random.default_rng(0).normal(size=(99, 100))).to_csv("a.csv", index=index)
    with pytest.raises(adnn.InputError, match=r"99 rows below its 100 columns|99 x 100"):
        weights("a.csv", neurons)


def market(kind, body):
    return write(f"%%MatrixMarket matrix {kind} / % made by hand / {body}", "a.mtx")


@pytest.mark.parametrize(
    ("kind", "body", "expected"),
    [
        ("coordinate real general", "2 2 2 / 1 2 1.5D-03 / 2 1 +2.d0", [[0, 0.0015], [2, 0]]),
        ("coordinate integer general", "2 2 1 / 1 2 0.75", [[0, 0.75], [0, 0]]),
        ("coordinate pattern symmetric", "2 2 2 / 2 1 /  / 2 2", [[0, 1], [1, 1]]),
        ("coordinate real symmetric", "2 2 1 / 1 2 3", [[0, 3], [3, 0]]),
        ("coordinate real general", "2 2 0", [[0, 0], [0, 0]]),
        ("array real general", "2 2 / 1 / 2 / 3 / 4", [[1, 3], [2, 4]]),
        ("array real symmetric", "2 2 / 1 / 2 / 3", [[1, 2], [2, 3]]),
        ("array real skew-symmetric", "2 2 / 5", [[0, -5], [5, 0]]),
    ],
)
def test_matrix_market(kind, body, expected):
    assert weights(market(kind, body))[0] == expected


@pytest.mark.parametrize(
    ("kind", "body", "message"),
    [
        ("coordinate real general", "2 2 2 / 1 1 1 / 1 2 0,75", "line 5 is no entry"),
        ("coordinate real general", "2 2 1 / 1 2", "line 4 is no entry"),
        ("coordinate pattern general", "2 2 1 / 1 2 0.5", "line 4 is no entry"),
        ("coordinate real general", "2 2 1 / 0 1 1", "line 4 has the id 0"),
        ("coordinate real general", "2 2 1 / 1 1 1 / 2 2 1", "line 5 with 2 entries"),
        ("array real symmetric", "2 2 / 1 / 2", "line 5 with 2 entries, but should have 3"),
        ("array real symmetric", "2 2 / 1 / 2 / 2 / 3", "line 7 with 4 entries"),
        ("coordinate real symmetric", "2 2 2 / 2 1 3 / 1 2 3", "line 5 is the reverse of line 4"),
    ],
)
def test_a_faulty_matrix_market_file_is_refused_by_line(kind, body, message):
    with pytest.raises(adnn.InputError, match=message):
        weights(market(kind, body))


def test_one_file_gives_a_matrix_for_each_key_and_direction():
    io.savemat("brain.mat", {"CIJ": np.array(RING), "lengths": np.eye(3)})
    given = ["connect", {"file": "brain.mat", "key": "lengths"}, np.ones((3, 3))]
    given += [{"file": "brain.mat", "key": "CIJ", "transpose": flag} for flag in (False, True)]
    labels, matrices = read_weights_key(given, None)
    assert labels[:3] == ["connect", "brain.mat:lengths", "matrix1"]
    assert labels[3:] == ["brain.mat:CIJ", "brain.mat:CIJ transposed"] == list(matrices)[2:]
    assert weights(matrices[labels[3]])[0] == RING
    assert weights(matrices[labels[4]])[0] == np.transpose(RING).tolist()
    with pytest.raises(adnn.InputError, match=r"name one, as in {file: \.\.\., key: CIJ}"):
        read_weights_key("brain.mat", None)
    with pytest.raises(adnn.InputError, match="matrix1 has 2 but matrix2 has 3 neurons"):
        read_weights_key([np.eye(2), np.eye(3)], None)


def test_a_job_reads_a_file_with_the_same_options():
    keys = {"file": write("b,a,7 / c,b,9"), "edges": True, "directed": False}
    text = json.dumps(load_matrix(keys, None).to_json())
    matrix = Matrix.from_json(json.loads(text))
    assert matrix.held is None
    assert weights(matrix) == ([[0, 7, 0], [7, 0, 9], [0, 9, 0]], "a b c")


def test_a_job_that_knows_the_size_reads_the_same_links():
    keys = {"file": write("to,from,type,g / 1,2,undirected,11"), "weight": "g"}
    matrix = Matrix.from_json(json.loads(json.dumps(load_matrix(keys, None).to_json())))
    assert (matrix.held, matrix.name) == (None, "a.csv:g")
    assert weights(matrix) == ([[0, 11], [11, 0]], "")


def test_a_large_logical_sparse_matrix_from_matlab():
    io.savemat("a.mat", {"A": sparse.eye_array(16_384, k=1, dtype=bool, format="csc")})
    matrix = load_matrix("a.mat", None)
    assert (matrix.neurons, matrix.links, matrix.values[0, 1]) == (16_384, 16_383, 1)


def patterns(content, **keys):
    found = sources.load_patterns({"file": write(content), **keys}, "stored", sources.array_names())
    return {pattern.name: "".join(map(str, pattern.grid.ravel())) for pattern in found}


@pytest.mark.parametrize("label", ["cat; tabby", "#", "#1", "a\tb", "C #1", "it's [x]"])
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("quoting", [0, 2])
def test_every_label_keeps_its_pattern(label, place, quoting):
    labels = ["x", "y"]
    labels.insert(place, label)
    bits = ["1010", "0110", "1100"]
    frame = pd.DataFrame([list(map(int, row)) for row in bits], columns=list("abcd"))
    expected = {" ".join(name.split()): row for name, row in zip(labels, bits, strict=True)}
    for column in (0, 4):
        table = frame.copy()
        table.insert(column, "label", labels)
        for header in (True, False):
            assert patterns(table.to_csv(index=False, header=header, quoting=quoting)) == expected


@pytest.mark.parametrize(
    ("content", "keys", "expected"),
    [
        ('label,a,b,c,d / "cat; tabby",1,0,1,0 / x,0,1,1,0', {}, ["cat; tabby", "x"]),
        ("label,a,b,c,d / #1,1,0,1,0 / #2,0,1,1,0", {}, ["#1", "#2"]),
        ("Letters,,,, / #1,1,0,1,0 / x,0,1,1,0", {}, ["#1", "x"]),
        ("#1,1,0,1,0 / #2,0,1,1,0", {}, ["#1", "#2"]),
        ("C #1,1,0,1,0 / C #2,0,1,1,0 #2 is new", {}, ["C #1", "C #2"]),
        ("# 1 0 1 0 / x 0 1 1 0", {}, ["#", "x"]),
        ("#1,1,0,1,0 / 7,0,1,1,0", {"labels": "first"}, ["#1", "7"]),
        ("# by hand, at a, b, c, d / v,1,0,1,0 # good / # next / x,0,1,1,0", {}, ["v", "x"]),
        ("1,0,1,0,v / #1,1,1,0,w / 0,1,1,0,x", {}, ["v", "x"]),
        ("1,0,1,0 / #1,1,1,0 / 0,1,1,0", {"shape": [1, 4]}, ["p1", "p2"]),
        (",0,1,2,3 / 0,1,0,1,0 / #1,1,1,1,0 / 2,0,1,1,0", {}, ["0", "2"]),
        ("1 0 1 0 0 1 1 0", {"shape": [2, 2]}, ["p1", "p2"]),
        ("10100110", {"shape": [2, 2]}, ["p1", "p2"]),
    ],
)
def test_comments_stay_comments(content, keys, expected):
    assert patterns(content, **keys) == dict(zip(expected, ["1010", "0110"], strict=True))


def test_a_line_that_may_be_a_comment_or_a_pattern_is_refused():
    with pytest.raises(adnn.InputError, match=r"line 2 may be a comment, .*'# cat'.* quotes"):
        patterns("label,a,b,c,d / # cat,1,0,1,0 / x,0,1,1,0")


@pytest.mark.parametrize("digits", [[7, 0, 3], [0, 1]])
@pytest.mark.parametrize("header", [False, True])
def test_one_hot_columns_beside_a_digit_are_no_pixels(digits, header):
    pixels = np.random.default_rng(0).integers(0, 2, (len(digits), 256))
    frame = pd.DataFrame(np.hstack([pixels, np.eye(10, dtype=int)[digits]])).add_prefix("v")
    content = frame.assign(digit=digits).to_csv(index=False, header=header)
    expected = {str(d): "".join(map(str, row)) for d, row in zip(digits, pixels, strict=True)}
    for keys in ({}, {"labels": "last"}, {"labels": -1}):
        assert patterns(content, shape=[16, 16], **keys) == expected
        with pytest.raises(adnn.InputError, match=r"more than 16 x 16 pixels; .*'shape'"):
            patterns(content, **keys)


def test_a_comment_may_follow_a_setting_that_is_text(tmp_path):
    path = tmp_path / write("k_r,graph / 0.5,tree # sparse")
    assert read_records(path, ["k_r", "graph"]) == {2: {"k_r": "0.5", "graph": "tree"}}


def test_records_keep_their_lines(tmp_path):
    write('Points /  / k_r;weights / 0,5;"a;b.npy" / # next / 1;hebbian')
    assert read_records(tmp_path / "a.csv") == {
        4: {"k_r": "0,5", "weights": "a;b.npy"},
        6: {"k_r": "1", "weights": "hebbian"},
    }
    write("k_r / 0.5 / #0.7 / 0.9")
    assert read_records(tmp_path / "a.csv") == {2: {"k_r": "0.5"}, 4: {"k_r": "0.9"}}
    for content, message in [
        ("0.5,2 / 0.9,3", "line 1 must give each column a name"),
        ("a,a / 1,2", "line 1 must give each column a name"),
        ("a,b / 1,2 / 1,2,3", "line 3 has 3 values but line 2 has 2"),
        ("a,b", "no rows"),
    ]:
        with pytest.raises(adnn.InputError, match=rf"a\.csv: .*{message}"):
            read_records(tmp_path / write(content))
