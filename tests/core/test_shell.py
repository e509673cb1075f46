"""A typed line of arguments, as Windows splits it."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdviz.core.shell import line_of, windows_line, windows_words, words_of

WORDS = st.lists(st.text("a \\\"'%$^温", max_size=6), max_size=4)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r"--data C:\Users\O'Brien\d.csv", ["--data", r"C:\Users\O'Brien\d.csv"]),
        (r'--out "D:\my runs\a" \\server\share', ["--out", r"D:\my runs\a", r"\\server\share"]),
        (r'--set="{\"lr\": 1}" "" x', ['--set={"lr": 1}', "", "x"]),
        (r" --name 'it''s C:\a b\'  $HOME ", ["--name", "it's C:\\a b\\", "$HOME"]),
        (r'a"b"" c d"', ['ab" c d']),
    ],
)
def test_typed_lines(line, words):
    assert windows_words(line) == words


@pytest.mark.parametrize("line", ['"a b', "'a b", "'a''", 'a "b""', r'"C:\a b\"'])
def test_an_open_quote_is_refused(line):
    with pytest.raises(ValueError, match="closing"):
        windows_words(line)


@given(WORDS)
def test_a_line_gives_its_words_back(words):
    assert windows_words(windows_line(words)) == words
    assert words_of(line_of(words)) == words


@given(WORDS.filter(lambda words: not any(word.startswith("'") for word in words)))
def test_pythons_own_quoting_is_read(words):
    assert windows_words(subprocess.list2cmdline(words)) == words


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows hands a program its line unsplit")
def test_a_program_gets_the_words_of_a_line():
    words = ['5" & 6"', "C:\\a b\\", "", "%OS%", "$x^2$", "it's", '\\"', "温 度"]
    line = windows_line([sys.executable, "-c", "import sys; print(ascii(sys.argv[1:]))", *words])
    assert subprocess.check_output(line, text=True).strip() == ascii(words)
