"""The student's copy, and marking."""

import csv
import json
import sys
from pathlib import Path

import pytest

import gdviz
from gdviz.cli import main
from gdviz.core.work import watched
from gdviz.experiment.files import storage
from gdviz.homework import marking
from gdviz.optimizers import BUILT_IN, OPTIMIZERS
from tests.homework.scenes import BOWL, CURVE, as_later_scene, edited

SOLVED = edited(BOWL, "lr = 0.01", "lr = 0.18")


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


@pytest.fixture(autouse=True)
def lesson(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write("lesson.toml", BOWL)


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["gdviz", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def marked(text):
    return gdviz.mark("lesson.toml", write("work.toml", text))[0]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (("start = [10, 1]", "start = [0, 0]"), "the start"),
        (("start =", "tol = 10\nstart ="), "the tolerance"),
        (("10y^2)/2", "y^2)*50"), "the problem"),
        (("lr = 0.01 }", "lr = 0.01 }, { lr = 0.18 }"), "the number of racers"),
        (('"gd"', '"momentum"'), "the optimizer"),
        (('"gd"', '"torch:adam"'), "the optimizer"),
        (('"gd"', '"my_own"'), "the optimizer"),
        ((", lr = 0.01", ""), ""),
        (("steps = 200", "steps = 5000"), ""),
        (('["lr"]', '["lr", "start"]', "[10, 1]", "[0, 0]"), "the start"),
        (("start =", 'paths = [{ name = "mine", points = [[10, 1], [0, 0]] }]\nstart ='), ""),
    ],
)
def test_nothing_but_the_free_values_counts(changes, said):
    (scene,) = marked(edited(BOWL, *changes)).scenes
    assert not scene.met
    assert scene.why.startswith("It converged in 1,833 steps.")
    assert (f"Changes to {said} were ignored." in scene.why) == bool(said)
    assert OPTIMIZERS == BUILT_IN


def test_a_value_out_of_range_misses_the_goal():
    assert "lr must be" in marked(edited(BOWL, "lr = 0.01", "lr = -1")).scenes[0].why


def test_scenes_are_found_wherever_they_are_and_a_missing_one_is_missed(lesson):
    steep = edited(BOWL, "A bowl", "Steep", "(x^2 + 10y^2)/2", "5x^2 + 50y^2", "0.01", "0.001")
    write(lesson, BOWL + as_later_scene(steep))
    solved_steep = edited(steep, "0.001", "0.018")
    assert marked(solved_steep + as_later_scene(SOLVED)).score == 2
    first, second = marked(solved_steep).scenes
    assert (first.met, first.why, second.met) == (False, "The file does not have this scene.", True)


def test_a_students_copy_has_no_answer_in_any_language_or_comment(command):
    assert command("export", "lesson.toml", "--student", "-o", "copy.toml")[0] == 0
    text = Path("copy.toml").read_text("utf-8")
    assert not any(secret in text for secret in ("elevenths", "十一", "0.18", "answer"))
    assert storage.loads(text).scenes[0] == storage.loads(BOWL).scenes[0].but(answer="")


def test_a_students_copy_never_replaces_the_lesson(command, lesson):
    code, _out, error = command("export", "lesson.toml", "--student", "-o", "./lesson.toml", "--overwrite")
    assert (code, lesson.read_text("utf-8")) == (2, BOWL)
    assert "is an input" in error


@pytest.mark.parametrize("racer", ['lr = 0.18, name = "η = 0.18"', 'name = "automatic"'])
def test_a_teachers_solution_is_neither_handed_out_nor_earned_by_leaving_the_rate_out(lesson, racer):
    write(lesson, edited(BOWL, "lr = 0.01", racer))
    with pytest.warns(UserWarning, match="meets its goal as it stands"):
        gdviz.save("copy.toml", lesson, student=True)
    assert "0.18" not in Path("copy.toml").read_text("utf-8")
    with pytest.warns(UserWarning, match="meets its goal"):
        marks = gdviz.mark(
            lesson, ["copy.toml", write("a.toml", edited(BOWL, ", lr = 0.01", "")), write("b.toml", SOLVED)]
        )
    assert [mark.score for mark in marks] == [0, 0, 1]


def test_a_students_copy_keeps_the_columns_that_may_be_chosen(lesson):
    write(lesson, edited(CURVE, '"model", "activation"', '"features"'))
    gdviz.save("copy.toml", lesson, student=True)
    gdviz.save("work.toml", "copy.toml", features="z")
    assert [mark.score for mark in gdviz.mark(lesson, ["copy.toml", "work.toml"])] == [0, 1]


def test_folders_as_platforms_export_them(command):
    names = [
        "class/=cmd_1_assignsubmission_file/work.toml",
        "class/doejane_LATE_77_901_work-1.toml.txt",
        "class/student 2_assignsubmission_file_/WORK.TOML",
        "class/student 10_assignsubmission_file_/work.toml",
        "class/张三_2024001/作业.toml",
    ]
    for name in [*names, "class/__MACOSX/x/work.toml", "class/._work.toml", "class/.DS_Store", "class/li_report.pdf"]:
        write(name, "\ufeff" + SOLVED)
    write(names[1], "version = [")
    write("class/lesson.toml", BOWL)
    code, out, _error = command("mark", "class/lesson.toml", "class", "--json", "-o", "class/marks.csv")
    answer = json.loads(out)
    assert [Path(mark["file"]) for mark in answer["marks"]] == [*map(Path, names)]
    assert [mark["scenes"][0]["met"] for mark in answer["marks"]] == [True, False, True, True, True]
    assert "work-1.toml.txt" in answer["marks"][1]["error"]
    assert (code, [*map(Path, answer["skipped"])]) == (0, [Path("class/li_report.pdf")])
    with Path("class/marks.csv").open(encoding="utf-8-sig") as file:
        assert [row["score"] for row in csv.DictReader(file)] == ["1", "0", "1", "1", "1"]
    code, out, error = command("mark", "class/lesson.toml", "class", "-o", "class/marks.csv")
    assert (code, out.count("1 / 1")) == (0, 4)
    assert "li_report.pdf" in error


def test_the_table_is_inert_and_replaces_no_work(lesson):
    gdviz.mark(lesson, write("=1+1.toml", SOLVED), output="marks.csv")
    assert Path("marks.csv").read_text("utf-8-sig").splitlines()[1].startswith('"\'=1+1.toml",1,1,1,')
    with pytest.raises(gdviz.InputError, match="is an input"):
        gdviz.mark(lesson, write("work.csv", SOLVED), output="work.csv", overwrite=True)
    with pytest.raises(gdviz.InputError, match="other work"):
        gdviz.mark(lesson, "=1+1.toml", output=write("grades.csv", "name,grade\n"))


def test_a_file_that_is_too_large_or_too_much_work_is_set_aside(lesson, monkeypatch):
    assert "larger than 5 MB" in marked(SOLVED + "#" * 6_000_000).error
    monkeypatch.setattr(marking, "_LEAST_WORK", 0)
    write(lesson, edited(BOWL, '["lr"]', '["lr", "max_steps"]', "start =", "max_steps = 500\nstart ="))
    mark = marked(edited(BOWL, "lr = 0.01", "lr = 1e-9, max_steps = 5000000"))
    assert ("far more work" in mark.error, mark.score) == (True, 0)


def test_equal_set_ups_run_once_and_progress_only_rises(lesson, monkeypatch):
    for number in range(6):
        write(f"class/{number}.toml", edited(SOLVED, "0.18 }", f'0.1{number % 2}, name = "{number}" }}'))
    prepare, runs, shares = marking.prepare, [], []
    monkeypatch.setattr(marking, "prepare", lambda *given: runs.append(1) or prepare(*given))
    marker = marking.Marker(storage.load(lesson))
    with watched(shares.append):
        marks = list(marker.marks(sorted(Path("class").iterdir())))
    assert (len(marks), len(runs)) == (6, 2)
    assert [share for share in shares if share is not None] == [count / 6 for count in range(6)]


def test_run_says_whether_the_goal_is_met(command):
    assert "The goal is met. It converged in 93 steps." in command("run", "lesson.toml", "--lr", "0.18")[1]
    assert json.loads(command("run", "lesson.toml", "--json")[1])["goal"]["met"] is False


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["lesson.toml"], "then the submissions"),
        (["lesson.toml", "."], "No submissions"),
        (["plain.txt", "lesson.toml"], "no scene with a goal"),
        (["lesson.toml", "lesson.toml", "-o", "marks.xlsx"], "end in .csv"),
    ],
)
def test_a_bad_command(command, words, said):
    write("plain.txt", BOWL.partition("[goal]")[0])
    code, _out, error = command("mark", *words)
    assert code == 2
    assert said in error


def test_the_window_takes_no_changed_scene_for_the_one_that_was_set(command, monkeypatch, qapp):
    opened = []
    monkeypatch.setattr(
        "gdviz.ui.application.launch", lambda document, *_a, **_k: opened.append(document.scenes[0].goal)
    )
    assert "locks the start" in command("open", "lesson.toml", "--start", "0,0")[2]
    command("open", "lesson.toml", "--lr", "0.1")
    gdviz.show("lesson.toml", start=[0, 0], block=True)
    gdviz.show(gdviz.run("lesson.toml", lr=0.1), block=True)
    assert [goal is not None for goal in opened] == [True, False, True]
