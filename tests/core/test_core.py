import pytest

from gdviz.core.errors import InputError, unknown
from gdviz.core.files import replacing
from gdviz.core.numbers import show, show_all
from gdviz.core.settings import Setting, join_spec, numbers, split_spec
from gdviz.core.work import tick, watched


def test_numbers_read_as_people_write_them():
    assert [show(value) for value in (0.25, 12000.4, -8.18e150, 1e-7, -0.0)] == [
        "0.25",
        "12000",
        "-8.18e150",
        "1e-7",
        "0",
    ]
    assert show_all([1, 2, 3], most=2) == "(1, 2, …)"
    assert numbers("（1，−2）", "start") == numbers("[1 -2]", "start") == (1, -2)


@pytest.mark.parametrize(
    ("given", "words"), [("1", r"\[0, 1\)"), ("-1", r"\[0, 1\)"), ("nan", "number"), ("a", "number")]
)
def test_a_setting_refuses_what_is_out_of_range(given, words):
    with pytest.raises(InputError, match=f"beta.*{words}"):
        Setting("beta", 0.9, low=0, high=1, ends="[)").check(given)


def test_a_spec_splits_and_joins():
    assert split_spec("Adam：lr=0.1, max-steps=5") == ("adam", {"lr": "0.1", "max_steps": "5"})
    assert join_spec("adam", {"lr": 0.1}) == "adam:lr=0.1"
    with pytest.raises(InputError, match="key=value"):
        split_spec("adam:0.1")


def test_an_unknown_name_offers_the_nearest():
    assert "Did you mean “adam”?" in str(unknown("optimizer", "adma", ["gd", "adam"]))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(path) as scratch:
        scratch.write_text("new" + str(1 / 0))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
    with replacing(path) as scratch:
        scratch.write_text("new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["new"]


def test_a_watcher_hears_only_its_own_block():
    heard = []
    with watched(heard.append):
        tick(0.5)
    tick(1.0)
    assert heard == [0.5]
