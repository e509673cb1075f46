"""Whether finished runs meet their scene's goal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gdviz.core.i18n import _, sentences
from gdviz.core.numbers import digits_apart, show
from gdviz.engine.plan import Status
from gdviz.engine.trace import VALIDATION, Trace
from gdviz.experiment.experiment import Experiment, Racer
from gdviz.experiment.goal import Goal
from gdviz.experiment.options import Options
from gdviz.experiment.race import Race
from gdviz.homework.freedom import is_free, locked_changes, with_free_values
from gdviz.homework.wording import bound, evaluations_text, refusal, statement, status_word, steps_text
from gdviz.optimizers import optimizer_class

_BROKEN = Status.DIVERGED, Status.UNDEFINED


@dataclass(frozen=True)
class Judgement:
    """`why` is a sentence or two with the numbers that decided it."""

    met: bool
    why: str

    def __bool__(self) -> bool:
        return self.met

    def lines(self, scene: Experiment) -> list[str]:
        """The goal of the scene that was judged, and then this."""
        outcome = _("The goal is met.") if self.met else _("The goal is not met.")
        return [_("Goal: {statement}").format(statement=statement(scene)), sentences(outcome, self.why)]


def judge(scene: Experiment, traces: Sequence[Trace]) -> Judgement:
    """Every racer must meet the goal, hidden or not.

    With mini-batches of a large table it may read all the rows, so it is not for the GUI thread.

    Args:
        scene: it has a goal, and nothing that the goal locks has been changed: see `with_free_values`.
        traces: the finished run of each racer. Any that follow, of recorded paths, do not count.
    """
    goal = scene.goal
    assert goal is not None
    racers = scene.racers
    each = [_judge_run(goal, racer, trace) for racer, trace in zip(racers, traces[: len(racers)], strict=True)]
    if len(each) == 1:
        return each[0]
    for label, judgement in zip(scene.labels(), each, strict=True):
        if not judgement.met:
            return Judgement(False, _("{racer}: {why}").format(racer=label, why=judgement.why))
    return Judgement(True, _("All {count} racers meet it.").format(count=len(each)))


def run_and_judge(race: Race) -> Judgement:
    """Run a scene that has a goal. A rate that was chosen automatically counts here."""
    return judge(race.pinned, [race.run(index).finish(deferred=True) for index in range(len(race.plans))])


def judge_attempt(assigned: Experiment, race: Race, traces: Sequence[Trace]) -> Judgement:
    """Of a race that options have made from the scene `assigned`, and that may differ from it in anything."""
    reason = breach(assigned, race)
    if reason:
        return Judgement(False, reason)
    return judge(race.experiment, traces)


def breach(assigned: Experiment, race: Race) -> str:
    """What such a race changes that the goal locks, in a sentence or two. Empty if it keeps to the goal."""
    assert assigned.goal is not None
    attempt = race.experiment
    allowed = with_free_values(assigned, attempt)
    locked = locked_changes(allowed, attempt)
    if not locked:  # What the attempt left open has been chosen anew.
        if attempt.start is None and allowed.start not in (None, race.given_start):
            locked.append("start")
        pairs = zip(allowed.racers, race.plans, strict=True)
        if not is_free(assigned.goal.free, "lr") and any(racer.lr not in (None, plan.lr) for racer, plan in pairs):
            locked.append("lr")
    return refusal(assigned.goal, locked) if locked else ""


def as_assigned(options: Options) -> Experiment | None:
    """The scene of a file or a lesson, before any option changed it. None if the options name neither."""
    if options.stored is None and options.lesson is None:
        return None
    return Options(options.path, lesson=options.lesson, scene=options.scene).experiment()


def _judge_run(goal: Goal, racer: Racer, trace: Trace) -> Judgement:
    assert trace.status is not None
    if is_free(goal.free, "lr") and racer.lr is None and optimizer_class(racer.optimizer).default_lr is None:
        return Judgement(False, _("The learning rate was chosen automatically. Set it yourself."))
    status, wanted = trace.status, goal.wanted_status
    ended = _ending(status, trace.steps)
    if wanted is None:
        if status in _BROKEN:
            return Judgement(False, ended)
        return _judge_losses(goal, trace, _last_allowed(goal, trace))
    if status.code != wanted:
        if wanted != Status.CONVERGED.code:
            ended = sentences(ended, _("The goal asks for “{status}”.").format(status=status_word(wanted)))
        return Judgement(False, ended)
    if goal.steps is not None and trace.steps > goal.steps:
        return Judgement(False, sentences(ended, _("The goal allows {limit:,}.").format(limit=goal.steps)))
    if goal.evaluations is not None:
        spent = int(trace.evaluations[-1])
        ended = sentences(ended, _("That took {evaluations}.").format(evaluations=evaluations_text(spent)))
        if spent > goal.evaluations:
            return Judgement(False, sentences(ended, _("The goal allows {limit:,}.").format(limit=goal.evaluations)))
    losses = _judge_losses(goal, trace, trace.steps)
    return Judgement(losses.met, sentences(ended, losses.why))


def _ending(status: Status, steps: int) -> str:
    messages = {
        Status.CONVERGED: _("It converged in {steps}."),
        Status.STALLED: _("It stalled after {steps}, short of a minimum."),
        Status.MAX_STEPS: _("It had not converged after {steps}."),
        Status.DIVERGED: _("It diverged, and ended after {steps}."),
        Status.UNDEFINED: _("The loss became undefined after {steps}."),
        Status.EARLY_STOP: _("It stopped early, after {steps}."),
    }
    return messages[status].format(steps=steps_text(steps))


def _last_allowed(goal: Goal, trace: Trace) -> int:
    """The run's last step, or the last that the goal's steps and evaluations allow."""
    step = min(trace.steps, goal.steps or trace.steps)
    if goal.evaluations is not None:
        step = min(step, int(np.searchsorted(trace.evaluations, goal.evaluations, "right")) - 1)
    return step


def _judge_losses(goal: Goal, trace: Trace, step: int) -> Judgement:
    bounds = (
        ("loss", goal.loss, _("After {steps} the loss is {loss}.")),
        (VALIDATION, goal.validation_loss, _("After {steps} the validation loss is {loss}.")),
    )
    said = []
    for series, most, message in bounds:
        if most is None:
            continue
        loss = float(trace.exact([series], np.array([step]))[0][0])
        words = message.format(steps=steps_text(step), loss=show(loss, digits_apart(loss, most, 4)))
        if not loss <= most:
            return Judgement(False, sentences(words, _("The goal allows {loss}.").format(loss=bound(most))))
        said.append(words)
    return Judgement(True, sentences(*said))
