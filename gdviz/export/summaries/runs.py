"""The summary of a race, and of its tuning."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from gdviz.analysis.survey import SAMPLE_ROWS
from gdviz.analysis.tune import Tuning
from gdviz.core.i18n import N_, _, sentences
from gdviz.core.numbers import digits_apart, show, show_all, show_share
from gdviz.core.text import listed
from gdviz.diagnosis.results import MOST_LISTED_WEIGHTS, STATUS_WORDS, Result, RunResult, layer_rows
from gdviz.engine.plan import Status
from gdviz.export.summaries.blocks import Block, Table, Tone, Verdict, span
from gdviz.problems.fits.fit import Fit
from gdviz.problems.models.network import Network
from gdviz.problems.models.specs import MODELS

SCALE_WORDS = {"auto": N_("auto"), "standard": N_("standard"), "none": N_("none")}
USUAL_DIGITS = 8
MOST_FEATURES = 20
ROUNDING = 1e-13
"""Numbers that differ by less than this share differ by the rounding of a few hundred operations."""


def verdict_of(run: RunResult) -> Verdict:
    """It diagnoses the run, but does not look for a fix."""
    tone: Tone = "warn"
    if run.diagnosis.healthy:
        tone = "good"
    elif run.status in (Status.DIVERGED.code, Status.UNDEFINED.code):
        tone = "bad"
    return Verdict(run.name, run.verdict, tone, run.findings, run.diagnosis.hopeless)


def described_tuning(tuning: Tuning, seeds: int) -> Iterator[Block]:
    if seeds > 1:
        header = [_("Optimizer"), _("Converged"), _("Median steps"), _("Range"), _("Median loss"), _("Range")]
        rows = [
            [r.name, f"{r.converged}/{seeds}", show(r.steps), span(*r.steps_spread), show(r.score), span(*r.spread)]
            for r in tuning.racers
        ]
        yield Table(header, rows)
    yield from tuning.summary


def described(result: Result, more: str = "") -> Iterator[Block]:
    """The set-up and the numbers. `more` is a sentence that says where to find what is left out."""
    f, fit, problem = result.race.f, result.race.fit, result.race.experiment.problem.fit
    if f.understood:
        yield f"J({', '.join(f.names)}) = {f.understood}{_l1_term(result)}"
    if fit and problem:
        line = _("{target} from {features}: {rows:,} rows, model {model}, scaling {scale}.")
        features = listed(fit.data.feature_titles, MOST_FEATURES)
        model = problem.model.text
        if model in MODELS:
            model = _(problem.model.title).lower()
        scale = _(SCALE_WORDS[problem.scale if f.scaled else "none"])
        yield line.format(target=fit.data.target_title, features=features, rows=f.rows, model=model, scale=scale)
        yield _task(fit)
        loss, comma, definition = fit.loss.formula.partition(", ")
        yield loss + _l1_term(result) + comma + definition
        yield from f.notes
    if f.constraints:
        region = f.constraints.region
        yield _("Subject to: {constraints}").format(constraints=listed(result.constraints, MOST_FEATURES))
        yield _("Set: {kind}").format(kind=_(region.title) if region else _("of no kind that can be projected onto"))
    yield from result.race.notes
    yield _("Start: {start}").format(start=show_all(result.start, 6))
    yield from _runs(result, more)
    if f.constraints:
        yield from _constraints(result)


def _l1_term(result: Result) -> str:
    race = result.race
    if race.f.l1 is None:
        return ""
    return f" + {show(race.experiment.problem.l1, USUAL_DIGITS)}·Σ|{'w' if race.fit else 'θ'}|"


def _constraints(result: Result) -> Iterator[Block]:
    header, columns = [_("Constraint")], [result.constraints]
    for run in result.runs:
        assert run.constraint_values is not None
        assert run.multipliers is not None
        header += [_("Value c, {name}").format(name=run.name), _("Multiplier λ, {name}").format(name=run.name)]
        columns += [[show(value, 6) for value in values] for values in (run.constraint_values, run.multipliers)]
    yield Table(header, list(zip(*columns, strict=True)))


def _runs(result: Result, more: str) -> Iterator[Block]:
    f, fit = result.race.f, result.race.fit
    words = {status.code: _(STATUS_WORDS[status]) for status in Status}
    header = [_("Optimizer"), _("Rate"), _("Status"), _("Steps"), _("Training loss") if f.validation else _("Loss")]
    digits = _digits(combinations([run.loss for run in result.runs], 2))
    rates = [show(plan.lr) if plan.optimizer.traits.has_rate else "-" for plan in result.race.plans]
    rows = [
        [run.name, rate, words[run.status], str(run.steps), show(run.loss, digits)]
        for run, rate in zip(result.runs, rates, strict=True)
    ]
    if not fit and len(f.names) <= 3:
        values = [
            [show(value, _digits([(value, start)])) for value, start in zip(run.theta, result.start, strict=True)]
            for run in result.runs
        ]
        yield Table([*header, *f.names], [row + position for row, position in zip(rows, values, strict=True)])
        return
    if fit:
        header.append(_("Training accuracy") if f.classifies else _("Training R²"))
        rows = [[*row, show_share(run.score or 0)] for row, run in zip(rows, result.runs, strict=True)]
    yield Table(header, rows)
    if f.validation:
        yield from _validation(result)
    if fit and fit.network and len(f.names) > MOST_LISTED_WEIGHTS:
        yield from _network(result, fit.network, more)
    elif fit and not fit.network and fit.model.outputs > 1:
        yield from _by_class(result, fit)
    else:
        yield from _parameters(result)


def _task(fit: Fit) -> str:
    """What is predicted, and what it is scored on."""
    task, held_out = _("Task: regress."), ""
    if fit.classifies:
        task = _("Task: classify, into {count} classes.").format(count=len(fit.data.classes or ()))
    if fit.validation:
        held_out = _("Validation: {rows:,} more rows, not trained on.").format(rows=fit.validation.rows)
    return sentences(task, held_out)


def _validation(result: Result) -> Iterator[Block]:
    score = _("Validation accuracy") if result.race.f.classifies else _("Validation R²")
    rows = []
    for run in result.runs:
        held = run.validation
        assert held is not None
        numbers = show(held.loss, USUAL_DIGITS), show_share(held.score or 0), str(held.best_step)
        rows.append([run.name, *numbers, show(held.best_loss, USUAL_DIGITS)])
    yield Table([_("Optimizer"), _("Validation loss"), score, _("Best step"), _("Best validation loss")], rows)


def _network(result: Result, network: Network, more: str) -> Iterator[Block]:
    line = _("The network has {count:,} weights and biases, and the activation {activation}.")
    yield sentences(line.format(count=len(network.names), activation=_(network.activation.title)), more)
    header = [_("Layer"), _("Units"), *(_("Weight norm, {name}").format(name=run.name) for run in result.runs)]
    yield Table(header, layer_rows(network, [run.theta for run in result.runs]))


def _by_class(result: Result, fit: Fit) -> Iterator[Block]:
    """Softmax coefficients: for each run, a column for each class and a row for each term."""
    classes = fit.data.classes or ()
    terms = [label.removesuffix(f"[{classes[0]}]") for label in fit.labels[: len(fit.names) // len(classes)]]
    for run in result.runs:
        by_term = run.theta.reshape(len(classes), -1).T
        rows = [[term, *(show(value, 6) for value in values)] for term, values in zip(terms, by_term, strict=True)]
        yield Table([run.name, *classes], rows)


def _parameters(result: Result) -> Iterator[Block]:
    """With the digits that the fit depends on, and those that tell a run that has not arrived from the exact answer."""
    f, exact, rows = result.race.f, result.exact, []
    with np.errstate(all="ignore"):
        arrived = [trace.path[-1] for trace in result.traces if trace.status == Status.CONVERGED]
        least = max((f.sampled(SAMPLE_ROWS).digits_needed(end, USUAL_DIGITS) for end in arrived), default=USUAL_DIGITS)
    for index, name in enumerate(f.labels):
        values, digits = [run.theta[index] for run in result.runs], least
        if exact is not None:
            short = [run.theta[index] for run in result.runs if run.status != Status.CONVERGED.code]
            digits = _digits(((value, exact[index]) for value in short), least)
            values.append(exact[index])
        rows.append([name, *(show(value, digits) for value in values)])
    header = [_("Parameter"), *(run.name for run in result.runs)]
    if exact is not None:
        header.append(_("Exact"))
    yield Table(header, rows)


def _digits(pairs: Iterable[tuple[float, float]], least: int = USUAL_DIGITS) -> int:
    """Enough to tell the numbers of each pair apart, unless they differ by rounding alone."""
    real = ((one, other) for one, other in pairs if abs(one - other) > ROUNDING * abs(one))
    return max((digits_apart(one, other, least) for one, other in real), default=least)
