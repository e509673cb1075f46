"""What the user's gestures do to a scene's annotations. Each is one edit, which undo takes back."""

from gdviz.core.errors import InputError
from gdviz.experiment.annotations import Annotation, check_annotations
from gdviz.ui.state.controller import Controller


def add_annotation(controller: Controller, annotation: Annotation) -> None:
    set_annotations(controller, (*controller.experiment.view.annotations, annotation))


def change_annotation(controller: Controller, index: int, new: Annotation | None, dragging: bool = False) -> None:
    """None removes it."""
    annotations = list(controller.experiment.view.annotations)
    annotations[index : index + 1] = [new] if new else []
    set_annotations(controller, tuple(annotations), dragging)


def move_annotation(controller: Controller, index: int, moved: Annotation, dragging: bool) -> None:
    """Nothing moves if undo or another scene has taken the annotation away since the drag began."""
    there = controller.experiment.view.annotations[index : index + 1]
    if there and there[0].but(at=moved.at, to=moved.to) == moved:
        change_annotation(controller, index, moved, dragging)
    else:
        controller.let_go()


def set_annotations(controller: Controller, annotations: tuple[Annotation, ...], dragging: bool = False) -> None:
    try:
        check_annotations(annotations)
    except InputError as error:
        controller.answer(None, error)
        return
    controller.edit(controller.experiment.with_view(annotations=annotations), dragging)
