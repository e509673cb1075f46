import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gdviz.core.errors import InputError
from gdviz.tables import GENERATORS, Column, Table, class_count, generate, read_text


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats()) | st.lists(st.text(), min_size=1).filter(any))
def test_cells_round_trip(cells):
    assert repr(Column.of("c", cells).cells()) == repr(cells)


def test_a_stray_word_survives_the_round_trip():
    assert Column.of("c", Column.of("c", [1, "oops", None, 2]).cells()).strays == {1: "oops"}


def test_tables_from_python_objects():
    data = {"a": [1.5, None], "b": ["v", None]}
    for table in Table.of("t", data), Table.of("t", pl.DataFrame(data)):
        assert repr([column.cells() for column in table.columns]) == "[[1.5, nan], ['v', '']]"
    assert Table.of("t", np.eye(3)).names == ("x1", "x2", "y")
    assert Table.of("t", [[1, 2], [3, 4]]).column("y").cells() == [2, 4]
    for bad in {"a": [1], "b": [1, 2]}, {"a": 1}, [1, 2], [[1], [1, 2]], {}:
        with pytest.raises(InputError, match="not a table"):
            Table.of("t", bad)


def test_editing_rows_leaves_the_original_alone():
    table = read_text("x,y\n1,2\n3,oops\n5,6\n", "t")
    edited = table.without_row(0).with_row({"x": 7, "y": 8}).with_row({"x": 0}, at=1)
    assert [column.cells() for column in edited.columns] == [[3, 0, 7], ["oops", 6, 8]]
    assert edited.row_numbers.tolist() == [3, 4, 5]
    assert table.with_row({"y": 4}, at=1).column("y").cells() == [2, 4, 6]
    assert table.column("y").cells() == [2, "oops", 6]


@pytest.mark.parametrize("kind", GENERATORS)
def test_generated_sets_are_seeded_and_suit_their_model(kind):
    first, again, other = ([column.cells() for column in generate(kind, 40, seed=seed).columns] for seed in (1, 1, 2))
    assert first == again != other
    assert len(first[0]) == 40
    assert class_count(generate(kind).column("y")) == GENERATORS[kind].classes


def test_generated_shapes():
    x, y = (column.values for column in generate("line", noise=0).columns)
    assert np.polyfit(x, y, 1) == pytest.approx([2, 1])
    x1, x2, y = (column.values for column in generate("xor", noise=0).columns)
    assert np.array_equal(x1 * x2 < 0, y)


def test_a_small_paste_loads_no_heavy_library():
    code = "import sys, gdviz.tables as t; t.read_text('1,2', 't'); print('chardet' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
