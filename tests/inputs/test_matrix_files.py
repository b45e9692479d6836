"""Users' matrices: every way of saving one gives the same weights, or a one-line refusal."""

import gc
import json
import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import io, sparse

import adnn
from adnn import InputError
from adnn.inputs.connections.forms import Dense
from adnn.inputs.connections.matrices import (
    Matrix,
    from_variables,
    load_matrix,
    to_variables,
)
from adnn.inputs.connections.storage import as_weights
from adnn.study.store.netcdf import save

N = 12
RANDOM = np.random.default_rng(0).normal(size=(N, N))
MATRICES = {
    "dense": RANDOM,
    "sparse": RANDOM * (np.abs(RANDOM) > 1.4),
    "symmetric": RANDOM + RANDOM.T,
    "whole": np.round(RANDOM).astype(int),
    "binary": (RANDOM > 0).astype(int),
}
NAMES = [f"n{i}" for i in range(N)]
WRITERS = {
    "plain.npy": np.save,
    "fortran.npy": lambda path, w: np.save(path, np.asfortranarray(w)),
    "big-endian.npy": lambda path, w: np.save(path, w.astype(">f8")),
    "arrays.npz": lambda path, w: np.savez(path, w=w, bias=np.ones(N)),
    "csr.npz": lambda path, w: sparse.save_npz(path, sparse.csr_matrix(w)),
    "csc.npz": lambda path, w: sparse.save_npz(path, sparse.csc_array(w)),
    "coo.npz": lambda path, w: sparse.save_npz(path, sparse.coo_array(w)),
    "dia.npz": lambda path, w: sparse.save_npz(path, sparse.dia_array(w)),
    "array.mtx": io.mmwrite,
    "coordinate.mtx": lambda path, w: io.mmwrite(path, sparse.coo_array(w)),
    "dense.mat": lambda path, w: io.savemat(path, {"W": w, "N": N}),
    "sparse.mat": lambda path, w: io.savemat(path, {"W": sparse.csc_array(w * 1.0)}),
    "numpy.csv": lambda path, w: np.savetxt(path, w, delimiter=","),
    "matlab-ascii.txt": lambda path, w: np.savetxt(path, w, fmt="%26.16e"),
    "pandas.csv": lambda path, w: pd.DataFrame(w).to_csv(path),
    "no-index.csv": lambda path, w: pd.DataFrame(w).to_csv(path, index=False),
    "no-header.csv": lambda path, w: pd.DataFrame(w).to_csv(path, header=False),
    "named.tsv": lambda path, w: pd.DataFrame(w, NAMES, NAMES).to_csv(path, sep="\t"),
    "r.csv": lambda path, w: pd.DataFrame(w, range(1, N + 1), NAMES).to_csv(path, quoting=2),
    "SHEET.CSV": lambda path, w: pd.DataFrame(w).to_csv(
        path,
        sep=";",
        decimal=",",
        header=False,
        index=False,
        encoding="utf-8-sig",
        lineterminator="\r\n",
    ),
}


def plain(matrix):
    return matrix.values.toarray() if sparse.issparse(matrix.values) else matrix.values


@pytest.mark.parametrize("name", WRITERS)
def test_a_matrix_is_the_same_however_it_was_saved(tmp_path, name):
    for values in MATRICES.values():
        WRITERS[name](tmp_path / name, values)
        found = load_matrix(tmp_path / name, N)
        assert (plain(found) == values).all()
        assert found.digest == load_matrix(values, N).digest


def test_a_matrix_is_held_once_and_the_users_own_is_left_alone():
    given = sparse.csr_array(
        ([1.0, 0.0, 2.0, 3.0], [2, 0, 1, 1], [0, 2, 4] + [4] * (N - 2)), (N, N)
    )
    first = load_matrix(given, N)
    assert given.indices.tolist() == [2, 0, 1, 1]
    assert plain(first)[1, 1] == 5
    assert load_matrix(pd.DataFrame(given.toarray()), N).values is first.values
    given.data[0] = 9
    assert plain(first)[0, 2] == 1
    assert load_matrix(given, N).digest != first.digest


def with_cell(value):
    values = RANDOM.astype(type(value))
    values[3, 5] = value
    return values


def claim_a_huge_shape(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)


def index_out_of_range(path):
    parts = {"data": [1.0], "indices": [10**6], "indptr": [0] + [1] * N}
    np.savez(path, format=b"csc", shape=[N, N], **parts)


MARKET = "%%MatrixMarket matrix coordinate real general\n"
FAULTS = {
    "small.npy": (lambda p: np.save(p, RANDOM[1:, 1:]), "11 x 11, but the network has 12"),
    "small.csv": (lambda p: pd.DataFrame(RANDOM[1:, 1:]).to_csv(p), "11 x 11"),
    "oblong.npy": (lambda p: np.save(p, RANDOM[1:]), "11 x 12"),
    "nan.npy": (lambda p: np.save(p, with_cell(np.nan)), "row 3, column 5 .* is nan"),
    "inf.npz": (lambda p: sparse.save_npz(p, sparse.csr_array(with_cell(np.inf))), "is inf"),
    "vast.npy": (lambda p: np.save(p, with_cell(1e200)), "is 1e.200"),
    "nan.csv": (lambda p: pd.DataFrame(with_cell(np.nan)).to_csv(p), "line 5 has an empty cell"),
    "complex.mtx": (lambda p: io.mmwrite(p, with_cell(1j)), "complex"),
    "pickled.npy": (lambda p: np.save(p, sparse.csr_array(RANDOM)), "unpickled"),
    "pickled.npz": (
        lambda p: np.savez(p, format=b"csr", shape=[N, N], data=[{}], indices=[0], indptr=[0]),
        "pickle",
    ),
    "w.pkl": (lambda p: pd.DataFrame(RANDOM).to_pickle(p), "this kind of file is not read"),
    "two.mat": (lambda p: io.savemat(p, {"A": RANDOM, "B": RANDOM}), "holds the arrays A"),
    "huge.npy": (claim_a_huge_shape, "header claims"),
    "huge.mtx": (lambda p: p.write_text(f"{MARKET}{N} {N} 9999999999\n"), "over the limit"),
    "cut.mtx": (lambda p: p.write_text(f"{MARKET}{N} {N} 5\n1 1 2\n"), "line 3 .* have 5"),
    "indices.npz": (index_out_of_range, "damaged"),
    "empty.npz": (lambda p: p.touch(), "cannot be read"),
    "absent.npy": (lambda p: None, "no such file"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, name):
    write, cause = FAULTS[name]
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"^{re.escape(str(tmp_path / name))}: .*{cause}") as fault:
        load_matrix(tmp_path / name, N)
    assert "\n" not in str(fault.value)
    assert str(fault.value).count(name) == 1


@pytest.mark.parametrize(
    ("source", "neurons", "cause"),
    [
        ("hebian", N, "did you mean 'hebbian'"),
        ("~no-such-user/w.npy", N, "cannot be opened"),
        ("w" * 5000 + ".npy", N, "cannot be opened"),
        ([[1, 2], [3]], 2, "rows differ"),
        ([["a", "b"], ["c", "d"]], 2, "real numbers"),
        (np.ma.masked_less(RANDOM, 0), N, "masked"),
        (np.broadcast_to(1.0, (5000, 5000)), 5000, "over the limit of 4,096"),
    ],
    ids=range(7),
)
def test_a_bad_value_gets_one_line(source, neurons, cause):
    with pytest.raises(InputError, match=cause):
        load_matrix(source, neurons)


def test_a_job_reads_the_file_again_and_notices_an_edit(tmp_path):
    references = []
    for factor in (3, 5):
        np.save(tmp_path / "w.npy", factor * RANDOM)
        references.append(json.dumps(load_matrix(tmp_path / "w.npy", N).to_json()))
    gc.collect()
    old, new = (Matrix.from_json(json.loads(text)) for text in references)
    assert (new.values == 5 * RANDOM).all()
    with pytest.raises(InputError, match="has changed"):
        old.values  # noqa: B018


def test_matrices_survive_joining_masking_and_saving(tmp_path):
    def result(*matrices):
        names = [matrix.name for matrix in matrices]
        hits = {"hits": ("weights", np.arange(len(names)))}
        return xr.Dataset(hits, {"weights": names, **to_variables(matrices)})

    dense, twin = load_matrix(RANDOM, N, "a.npy"), load_matrix(RANDOM, N, "a.csv")
    thin = load_matrix(MATRICES["sparse"], N, "b.mtx")
    joined = xr.concat(
        [result(dense, twin), result(thin)],
        "weights",
        coords="minimal",
        compat="equals",
        join="outer",
    )
    joined.where(joined.hits < 1).to_netcdf(tmp_path / "joined.nc")
    opened = xr.load_dataset(tmp_path / "joined.nc")
    for matrix in (dense, twin, thin):
        assert from_variables(opened.sel(weights=matrix.name), matrix.name) == matrix
    with pytest.raises(InputError, match="no matrix named"):
        from_variables(opened, "c.npy")


STORED = np.random.default_rng(0).integers(0, 2, (2, N))


@pytest.fixture
def control(tmp_path):
    """Runs without any link, as the workflow would have saved them."""
    np.savetxt(tmp_path / "zero.csv", np.zeros((N, N)), delimiter=",")
    keys = {"variant": "adnn", "k_r": [0.5, 0.9], "transient": 5, "steps": 20}
    save(adnn.sweep(STORED, weights=tmp_path / "zero.csv", **keys), tmp_path / "runs.nc")
    return adnn.open_results(tmp_path / "runs.nc")


def test_an_all_zero_matrix_gives_tables_and_replays(control):
    assert sorted(set(adnn.recognition_table(control).k_r)) == [0.5, 0.9]
    orbit = adnn.replay(control.sel(k_r=0.9, stimulus="p1", trial=0))
    assert orbit.sizes["time"] == 20 and not orbit.eta.any()


def test_an_all_zero_matrix_gives_figures(control):
    assert adnn.plot.curve(control, "lyapunov").axes[0].lines
    assert adnn.plot.patterns(control).axes


def test_the_results_keep_the_names_of_the_nodes(tmp_path):
    ring = pd.DataFrame({"pre": NAMES, "post": np.roll(NAMES, 1)})
    ring.to_csv(tmp_path / "ring.csv")
    ring.replace("n", "é", regex=True).to_csv(tmp_path / "other.csv")
    files = [tmp_path / "ring.csv", tmp_path / "other.csv"]
    save(adnn.sweep(STORED, weights=files, transient=0, steps=5), tmp_path / "runs.nc")
    runs = adnn.open_results(tmp_path / "runs.nc")
    first, second = (from_variables(runs, name) for name in runs.weights.values)
    assert first.digest == second.digest and list(first.nodes) == NAMES
    assert second.nodes[:3] == ("é0", "é1", "é2")


def test_a_models_own_weights_take_the_same_form_as_a_files():
    for values in (*MATRICES.values(), np.zeros((N, N)), -1.0 * MATRICES["binary"]):
        expected = load_matrix(sparse.coo_array(values), N).weights
        for given in (values, np.asfortranarray(values), sparse.dok_array(values)):
            found = as_weights(given, N)
            assert type(found) is type(expected)
            if isinstance(found, Dense):
                assert found.values.flags.c_contiguous and not np.shares_memory(
                    found.values, values
                )
                assert found.values.tobytes() == expected.values.tobytes()
            else:
                assert (found.values != expected.values).nnz == 0
