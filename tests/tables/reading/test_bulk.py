"""Large files take another way through the reader, and must come out the same."""

import io

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gdviz.core.errors import InputError
from gdviz.core.work import Cancelled, watched
from gdviz.tables import read_table, read_text
from gdviz.tables.reading import bulk, text

ROWS = 1500
ODD = ["NA", "", "oops", " 7 ", "−3", "inf", "nan", "1e999", "1_0", "0x1", "+.5", '"1,234.5"', "1e", "#N/A"]


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a small file large, and lists how many rows each call of the bulk parser took."""
    taken = []
    add_block = bulk.add_block

    def start():
        monkeypatch.setattr(text, "BULK_BYTES", 0)
        monkeypatch.setattr(text, "BLOCK_BYTES", 40_000)
        monkeypatch.setattr(bulk, "_PIECE_BYTES", 1_500)
        monkeypatch.setattr(text, "_SLICE_BYTES", 4_000)
        monkeypatch.setattr(bulk, "add_block", lambda *given: taken.append(add_block(*given)) or taken[-1])
        return taken

    return start


def content(table):
    columns = [(column.name, repr(column.cells())) for column in table.columns]
    return columns, table.row_numbers.tolist(), table.skipped, table.reading


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", "."), ("   ", "."), (", ", ".")])
def test_both_ways_agree(small_blocks, separator, decimal):
    random = np.random.default_rng(0)
    rows = [[repr(a), f"{b:.2f}", "abc"[int(b) % 3]] for a, b in random.normal(0, 50, (ROWS, 2)).tolist()]
    for index, word in enumerate(ODD):
        rows[600 + 7 * index][index % 2] = word if word or separator.strip(" ") else "?"
    if separator.strip(" "):
        rows[900][2], rows[1200][2], rows[1300][2] = '"two\nlines"', '5" nail', '"say ""a"""'
    lines = [separator.join(row).translate({ord("."): decimal, ord(","): ",."[decimal == ","]}) for row in rows]
    lines[1000:1000] = ["", "# a remark"]
    source = "\r\n".join(["A title", "", separator.join("xyz"), *lines, "", "Measured by Ann in the spring"])
    plain = read_text(source, "t")
    taken = small_blocks()
    assert content(read_text(source, "t")) == content(plain)
    assert len(plain) == ROWS
    assert sum(taken) > ROWS / 2


@pytest.mark.parametrize("word", [*ODD, "5.", "1d3", "1e+", "--1", "1 2", "nan(1)", "+inf", "N/A", '"7"', '""', "1f"])
def test_both_ways_agree_on_one_odd_cell(small_blocks, word):
    source = "x,y\n" + "1.5,2\n" * 600 + f"{word},3\n\n4,5\n"
    plain = read_text(source, "t")
    small_blocks()
    assert content(read_text(source, "t")) == content(plain)


CELLS = st.sampled_from(
    [*ODD, "2,5", "1.234", "a.b, c", '"a\nb"', '"7"', "٣", "１２", "a\xa0b", "1\x0c2", "\0", " ", "缺失"]
)


def outcome(source):
    try:
        return content(read_text(source, "t"))
    except InputError as error:
        return str(error)


@given(
    st.sampled_from(",;\t ，"), st.dictionaries(st.tuples(st.integers(0, 199), st.integers(0, 3)), CELLS, max_size=5)
)
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_both_ways_agree_on_odd_cells_anywhere(small_blocks, monkeypatch, separator, odd):
    row = ["1,25", "St.", "-3,5", "4"] if separator == ";" else ["1.25", "St.", "-3.5", "4"]
    rows = [[odd.get((at, column), cell) for column, cell in enumerate(row)] for at in range(-500, 200)]
    source = "\n".join(map(separator.join, ["wxyz", *rows]))
    monkeypatch.setattr(text, "BULK_BYTES", np.inf)
    plain = outcome(source)
    small_blocks()
    assert outcome(source) == plain


@pytest.mark.parametrize("form", ["%.18e", "%.17g", "%30.22f"])
def test_floats_are_rounded_as_numpy_rounds_them(small_blocks, form):
    file = io.StringIO()
    np.savetxt(file, np.random.default_rng(1).normal(size=(ROWS, 3)), form)
    taken = small_blocks()
    table = read_text(file.getvalue(), "t")
    assert np.array_equal([column.values for column in table.columns], np.loadtxt(io.StringIO(file.getvalue())).T)
    assert sum(taken) == ROWS


def test_the_encoding_is_found_where_the_first_accent_comes_late(small_blocks, tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(("x,city\n" + "1.5,none\n" * 9000 + "2.5,北京市\n3.5,上海市\n").encode("gbk"))
    small_blocks()
    assert read_table(path).column("city").labels == ("none", "上海市", "北京市")


def test_progress_rises_and_reading_can_be_cancelled(small_blocks):
    small_blocks()
    source, shares = "1.5,2.5\n" * 30_000, []
    with watched(shares.append):
        read_text(source, "t")
    shares = [share for share in shares if share is not None]
    assert shares == sorted(shares) and len(set(shares)) > 3 and shares[-1] <= 1

    def cancel(done):
        if done:
            raise Cancelled

    with watched(cancel), pytest.raises(Cancelled):
        read_text(source, "t")
