"""Sharing a rectangle between views, and widening a map to fill its share."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gdviz.analysis.landscape import filled, home, landscapes, widened
from gdviz.analysis.mapping import shown_sweep
from gdviz.analysis.survey import survey
from gdviz.engine.plan import Status
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.scene.arrangement import PARTS, Arrangement, Need, arrange
from gdviz.scene.occlusion import clear_camera

SQUARE, WIDE = Need((1, 1)), Need((2.5, 2.5), least=(160, 60))
NEEDS = st.builds(
    lambda low, give, weight: Need((low, low * give), weight=weight),
    st.floats(0.4, 3),
    st.floats(1, 4),
    st.floats(0.5, 2),
)
SIDES = st.integers(200, 2500)


def total(needs, arrangement, width, height):
    cells = np.array(arrangement.cells(width, height), float)
    return sum(need.score(*cell[2:]) for need, cell in zip(needs, cells, strict=True))


def race_of(**options):
    return prepare(Options(**options).experiment())


def landscape_of(race, traces=()):
    return list(landscapes(race.f, *home(race, survey(race), traces), "auto"))[-1]


@settings(max_examples=40)
@given(st.lists(NEEDS, min_size=1, max_size=8), SIDES, SIDES)
def test_the_cells_cover_the_rectangle_once(needs, width, height):
    cells, covered = arrange(needs, width, height).cells(width, height), np.zeros((width, height), np.int8)
    for left, top, across, down in cells:
        assert across > 0 and down > 0
        covered[left : left + across, top : top + down] += 1
    assert len(cells) == len(needs) and (covered == 1).all()


@pytest.mark.parametrize("size", [(800, 600), (400, 880), (1920, 880)])
def test_no_arrangement_on_a_coarser_grid_does_better(size):
    needs = [Need((0.7, 0.7), weight=1.8), SQUARE, Need((1.2, 5), weight=0.8)]

    def splits(count):
        cuts = combinations(range(5, PARTS, 5), count - 1)
        return [tuple(b - a for a, b in pairwise((0, *each, PARTS))) for each in cuts]

    rivals = [
        Arrangement(in_columns, bands, shares)
        for in_columns, counts in product([False, True], [(3,), (1, 2), (2, 1), (1, 1, 1)])
        for bands in splits(len(counts))
        for shares in product(*map(splits, counts))
    ]
    assert total(needs, arrange(needs, *size), *size) >= max(total(needs, each, *size) for each in rivals) - 0.08


def test_shapes_decide_between_side_by_side_and_stacked():
    assert arrange([SQUARE, SQUARE], 1600, 800).cells(1600, 800) == [(0, 0, 800, 800), (800, 0, 800, 800)]
    assert arrange([WIDE, WIDE], 1000, 800).cells(1000, 800) == [(0, 0, 1000, 400), (0, 400, 1000, 400)]
    assert {cell[2] for cell in arrange([SQUARE] * 3, 390, 1100).cells(390, 1100)} == {390}


def test_views_stay_for_a_small_change_of_room_and_move_for_a_large_one():
    needs = [SQUARE, SQUARE, Need((1.2, 5))]
    present = arrange(needs, 780, 620)
    assert arrange(needs, 780, 660) != present
    assert arrange(needs, 780, 660, present) == present
    assert arrange(needs, 400, 1100, present) == arrange(needs, 400, 1100) != present


def test_a_box_grows_about_its_middle_along_one_axis():
    assert widened((0, 4, 1, 3), 1.0) == (0, 4, 0, 4)
    assert widened((0, 2, 1, 3), 2.0) == (-1, 3, 1, 3)
    assert widened((0, 100, 0, 1), 1.0) == (0, 100, 0, 1)
    left, right, low, high = widened((0, 1, 0, 1), 50.0)
    assert 2.5 < (right - left) / (high - low) < 3


def test_the_wider_landscape_is_the_loss_there():
    landscape = landscape_of(race_of(formula="x^2 + 3y^2", range="-1,1,-1,1"))
    both = filled(landscape, 2.0)
    xs, ys = both.wider.grid
    assert (both.box, both.wider.box) == ((-1, 1, -1, 1), (-2, 2, -1, 1))
    np.testing.assert_allclose(both.wider.loss, xs[:, None] ** 2 + 3 * ys**2)
    assert filled(both, 2.0) is both and filled(both, None).wider is None


def test_a_widened_ravine_is_coloured_to_its_edge():
    wider = filled(landscape_of(race_of(formula="x^2 + 25y^2", range="-6,6,-6,6")), 0.4).wider
    within = np.abs(wider.grid[1]) <= 6
    assert np.ptp(wider.level[:, within]) > 0.4
    assert np.mean(wider.level == 1) < 0.01


def test_a_wall_beyond_the_range_does_not_take_its_colours():
    landscape = landscape_of(race_of(formula="x^2 + y^2 + x^40", range="-1,1,-1,1"))
    wider = filled(landscape, 2.8).wider
    within = np.abs(wider.grid[0]) <= 1
    assert np.ptp(wider.level[within]) > 0.5 and wider.heights.clipped


def test_the_camera_of_a_slice_does_not_depend_on_how_far_the_runs_are():
    race = race_of(formula="sin(3a) + cos(2b) + c^2 + (d - a)^2/9 - exp(-a^2 - b^2)", start="2,1,1,-2", lr=0.02)
    run = race.run(0)
    trace, cameras = run.new_trace(), [clear_camera(race, landscape_of(race))]
    for chunk in run.chunks():
        trace.append(chunk)
        cameras.append(clear_camera(race, landscape_of(race, [trace])))
    assert len(cameras) > 1 and len(set(cameras)) == 1


def test_a_map_of_outcomes_is_mostly_of_rates_that_can_work():
    race = race_of(formula="(x^2 + 25y^2)/2", start="-9,2.5", optimizers=["momentum"], lr=0.05, max_steps=400)
    race = prepare(race.experiment.with_view(sweep=("lr", "beta")))
    drafts = list(shown_sweep(race, True))
    (final,) = shown_sweep(race, False)
    assert len({tuple(each.axes["lr"][[0, -1]]) for each in (*drafts, final)}) == 1
    assert (final.status == Status.CONVERGED).mean() > 0.35 and (final.status[-1] == Status.DIVERGED).all()
