"""A user's file, clipboard or arrays as named columns, and the choice of columns to fit."""

from gdviz.tables.choose import Dataset, choose_columns, is_two_valued, select
from gdviz.tables.generated import GENERATORS, generate
from gdviz.tables.read import DECIMALS, SEPARATORS, read_table, read_text
from gdviz.tables.table import Column, Reading, Skipped, Table

__all__ = [
    "DECIMALS",
    "GENERATORS",
    "SEPARATORS",
    "Column",
    "Dataset",
    "Reading",
    "Skipped",
    "Table",
    "choose_columns",
    "generate",
    "is_two_valued",
    "read_table",
    "read_text",
    "select",
]
