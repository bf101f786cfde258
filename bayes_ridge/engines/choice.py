"""Which engine serves a model."""

from typing import Any

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.engines.exact.engine import ExactEngine
from bayes_ridge.engines.interface import Engine
from bayes_ridge.model.model import Model


def solve(model: Model, reduction: Reduction, data: Dataset | None = None) -> Engine:
    """The posterior of a model. `data` are the reduction's rows, if they are at hand."""
    return _engine_for(model, reduction).solve(model, reduction, data)


def restore(model: Model, reduction: Reduction, state: dict[str, Array]) -> Engine:
    """The engine whose `state` was saved."""
    return _engine_for(model, reduction)(model, reduction, state)


def _engine_for(model: Model, reduction: Reduction) -> Any:
    largest = max((at.stop - at.start for _, at in model.design.categories), default=0)
    if ExactEngine.serves(model) and largest <= limits.DENSE_LEVELS:
        return ExactEngine
    from bayes_ridge.engines.grouped.engine import GroupedEngine

    return GroupedEngine
