"""Which engine serves a model."""

from typing import Any

from bayes_ridge import limits
from bayes_ridge.arguments import generator
from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.engines.exact.engine import ExactEngine
from bayes_ridge.engines.interface import Engine
from bayes_ridge.engines.nuts.engine import NutsEngine
from bayes_ridge.model.model import Model


def solve(model: Model, reduction: Reduction, data: Dataset | None = None, seed: Any = 0) -> Engine:
    """The posterior of a model. `data` are the reduction's rows, if they are at hand."""
    if model.is_gaussian:
        return _engine_for(model).solve(model, reduction, data)
    from bayes_ridge.engines.nuts.run import sample

    assert data
    state = sample(model, reduction, data, generator(seed), solve)
    return NutsEngine(model, reduction, state | {"order": NutsEngine.order_of(data)})


def restore(model: Model, reduction: Reduction, state: dict[str, Array]) -> Engine:
    """The engine whose `state` was saved."""
    return _engine_for(model)(model, reduction, state)


def _engine_for(model: Model) -> Any:
    if not model.is_gaussian:
        return NutsEngine
    largest = max((at.stop - at.start for _, at in model.design.categories), default=0)
    if ExactEngine.serves(model) and largest <= limits.DENSE_LEVELS:
        return ExactEngine
    from bayes_ridge.engines.grouped.engine import GroupedEngine

    return GroupedEngine
