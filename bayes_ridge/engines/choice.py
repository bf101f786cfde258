"""Which engine serves a model."""

from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.engines.exact.engine import ExactEngine
from bayes_ridge.engines.interface import Engine
from bayes_ridge.model.model import Model


def solve(model: Model, reduction: Reduction, data: Dataset | None = None) -> Engine:
    """The posterior of a model. `data` are the reduction's rows, if they are at hand."""
    return ExactEngine.solve(model, reduction, data)


def restore(model: Model, reduction: Reduction, state: dict[str, Array]) -> Engine:
    """The engine whose `state` was saved."""
    return ExactEngine(model, reduction, state)
