"""A goal in words."""

from collections.abc import Iterable, Sequence

from gdviz.core.i18n import N_, _, sentences
from gdviz.core.numbers import show
from gdviz.core.text import listed
from gdviz.diagnosis.results import STATUS_WORDS
from gdviz.engine.plan import Status
from gdviz.experiment.experiment import Experiment
from gdviz.experiment.goal import Goal
from gdviz.optimizers.explain import symbol_of

_BOUND_DIGITS = 10
_MOST_SKIPPED = 8

_PHRASES = {
    "lr": N_("the learning rate"),
    "optimizer": N_("the optimizer"),
    "schedule": N_("the schedule"),
    "clip": N_("the clipping"),
    "noise": N_("the noise"),
    "start": N_("the start"),
    "max_steps": N_("the step limit"),
    "seed": N_("the seed"),
    "l1": N_("the L1 penalty"),
    "l2": N_("the L2 penalty"),
    "scale": N_("the scaling"),
    "batch_size": N_("the batch size"),
    "shuffle": N_("the shuffling"),
    "penalize": N_("the penalised weights"),
    "model": N_("the model"),
    "features": N_("the features"),
    "activation": N_("the activation"),
    "init": N_("the first weights"),
    "width": N_("the layer width"),
    "degree": N_("the degree"),
    "early_stop": N_("the early stop"),
    "weight_decay": N_("the weight decay"),
    "racers": N_("the number of racers"),
    "problem": N_("the problem"),
    "stop": N_("the stop rule"),
    "tol": N_("the tolerance"),
}


def phrase(name: str) -> str:
    """What a name of `free` or of `locked_changes` is called within a sentence."""
    return _(_PHRASES[name]) if name in _PHRASES else symbol_of(name)


def phrases(names: Iterable[str]) -> str:
    """As in "the start, the learning rate and β"."""
    *others, last = dict.fromkeys(map(phrase, names))
    if not others:
        return last
    first = others[0]
    for each in others[1:]:
        first = _("{items}, {item}").format(items=first, item=each)
    return _("{items} and {item}").format(items=first, item=last)


def status_word(code: str) -> str:
    return next(_(words) for status, words in STATUS_WORDS.items() if status.code == code)


def statement(scene: Experiment) -> str:
    """Such as "Converge within 200 steps, changing only the learning rate." Empty if the scene has no goal."""
    goal = scene.goal
    if goal is None:
        return ""
    aim, limits = _aim(goal), _limits(goal)
    if limits and goal.wanted_status:
        aim = _("{aim} within {limits}").format(aim=aim, limits=limits)
    elif limits:
        aim = _("{aim} after {limits}").format(aim=aim, limits=limits)
    task = _("{aim}, changing only {free}.").format(aim=aim, free=phrases(goal.free))
    return sentences(task, _("Every racer must do so.") if len(scene.racers) > 1 else "")


def refusal(goal: Goal, locked: Iterable[str]) -> str:
    """Why an edit of these names is not taken."""
    names = list(locked)
    if names == ["optimizer"] and "optimizer" in goal.free:
        return _("A goal can be met only with gdviz's own optimizers.")
    if "model" in names and "model" in goal.free:
        return _("The goal does not allow this kind of model.")
    message = _("The goal locks {locked}. You may change only {free}.")
    return message.format(locked=phrases(names), free=phrases(goal.free))


def skipped_note(names: Sequence[str]) -> str:
    """Of files that were not taken for submissions. Empty if there are none."""
    if not names:
        return ""
    return _("Not marked, as they are no .toml files: {names}.").format(names=listed(names, _MOST_SKIPPED))


def bound(value: float) -> str:
    """A number of the goal, as the teacher gave it."""
    return show(value, _BOUND_DIGITS)


def _aim(goal: Goal) -> str:
    losses = []
    if goal.loss is not None:
        losses.append(_("a loss of at most {loss}").format(loss=bound(goal.loss)))
    if goal.validation_loss is not None:
        losses.append(_("a validation loss of at most {loss}").format(loss=bound(goal.validation_loss)))
    status = goal.wanted_status
    if status is None:
        return _("Have {losses}").format(losses=_both(losses))
    ending = _("End as “{status}”").format(status=status_word(status))
    if status == Status.CONVERGED.code:
        ending = _("Converge")
    elif status == Status.DIVERGED.code:
        ending = _("Diverge")
    if losses:
        return _("{ending} with {losses}").format(ending=ending, losses=_both(losses))
    return ending


def _limits(goal: Goal) -> str:
    limits = []
    if goal.steps is not None:
        limits.append(steps_text(goal.steps))
    if goal.evaluations is not None:
        limits.append(evaluations_text(goal.evaluations))
    return _both(limits)


def steps_text(count: int) -> str:
    return _("1 step") if count == 1 else _("{count:,} steps").format(count=count)


def evaluations_text(count: int) -> str:
    return _("1 evaluation") if count == 1 else _("{count:,} evaluations").format(count=count)


def _both(parts: list[str]) -> str:
    if len(parts) == 2:
        return _("{one} and {other}").format(one=parts[0], other=parts[1])
    return "".join(parts)
