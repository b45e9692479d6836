"""scripts/tables.py, which writes the docs' tables from results and checks their verdicts."""

import runpy

import pytest

from support import CLONE

SCRIPT = CLONE / "scripts" / "tables.py"
RATES = """Before.
<!-- table
file: results/s/recognition.csv
corner: Method
rows: {AdNN: {variant: adnn}, Hopfield: {variant: adnn, value: hopfield}}
columns:
  Noisy: {kind: stored, noise: 0.15}
  Rest: {kind: rest}
  Exponent: {kind: rest, value: lyapunov, format: .2f}
-->
stale
<!-- end table -->
After.
"""
VERDICTS = "<!-- table\nverdicts: {}\n-->\n<!-- end table -->\n"
CLAIMS = """id,claim,measured,verdict,published,table1,table1_bitmaps
rest,It is chaotic,long text,fails,no,0.0%,0.1%
sums,Rows sum,'-0.5 and 0.5,holds,,,
"""


@pytest.fixture
def tables(tmp_path):
    (tmp_path / "s").mkdir()
    (tmp_path / "s/recognition.csv").write_text(
        "variant,noise,kind,ideal,hopfield,lyapunov\n"
        "adnn,0,stored,0.5,1,0\nadnn,0.15,stored,0.9996,0.25,0\n"
        "adnn,0,rest,0,,-0.5\nadnn,0.15,rest,0,,-0.5\n"
    )
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/claims.csv").write_text(CLAIMS)

    def run(text, *options):
        page = tmp_path / "page.md"
        page.write_text(text)
        runpy.run_path(str(SCRIPT))["main"]([str(page), "--results", str(tmp_path), *options])
        return page.read_text()

    return run


def test_a_rate_table_is_written_from_its_csv_and_never_rounds_up_to_100(tables):
    table = (
        "\n| Method | Noisy | Rest | Exponent |\n|---|---|---|---|\n"
        "| AdNN | 99.96% | 0% | −0.50 |\n| Hopfield | 25.0% |  |  |\n\n"
    )
    written = tables(RATES)
    assert written == RATES.replace("stale\n", table) == tables(written)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(", noise: 0.15", "", "2 values"), ("0.15", "0.2", "0 values"), ("kind", "sort", "'sort'")],
)
def test_a_cell_needs_exactly_one_value(tables, old, new, message):
    with pytest.raises(SystemExit, match=message):
        tables(RATES.replace(old, new))


def test_a_table_without_results_is_left_alone(tables, capsys):
    page = RATES.replace("results/s/", "results/other/")
    assert tables(page) == page and "is missing" in capsys.readouterr().out


def test_the_check_finds_a_changed_verdict_and_a_claim_left_out(tables):
    page = tables(VERDICTS.format("networks") + VERDICTS.format("[sums]"))
    assert "| It is chaotic | **fails** | no | 0.0% | 0.1% |" in page
    assert "| Rows sum | holds | -0.5 and 0.5 |" in page
    tables(page.replace("0.1%", "0.2%"), "--check")
    with pytest.raises(SystemExit, match="says 'It is chaotic: holds'"):
        tables(page.replace("**fails**", "holds"), "--check")
    with pytest.raises(SystemExit, match="no page lists 'Rows sum'"):
        tables(tables(VERDICTS.format("networks")), "--check")
