"""From the options and the reduced rows to the `Model`: its groups, its scaling and its default priors."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from bayes_ridge import limits
from bayes_ridge.algebra.spectrum import spectrum_of
from bayes_ridge.api.options import Options
from bayes_ridge.arrays import Array
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.streaming import Reduced
from bayes_ridge.errors import InputError, constant_response, quoted
from bayes_ridge.model.basis import basis_for, centres_for
from bayes_ridge.model.design import Category, Computed, Design, Smooth
from bayes_ridge.model.model import SHARED, Basis, Model
from bayes_ridge.model.noise import Spread
from bayes_ridge.model.priors import HalfStudentT
from bayes_ridge.model.scales import Learned, Scale
from bayes_ridge.names import find_columns

_NU = 3
_MOST_DECOMPOSED = 300  # with more levels than this, a group's columns are taken as orthogonal


def build_model(options: Options, reduced: Reduced, data: Dataset | None = None) -> tuple[Model, tuple[str, ...]]:
    """The model, and notes on the columns that it cannot use."""
    design, reduction, intercept = reduced.design, reduced.reduction, options.fit_intercept and reduced.design.intercept
    members, stated = _groups(options, design)
    names, by_feature = list(stated), np.zeros(design.width, int)
    owner = {predictor: names.index(name) for name, own in members.items() for predictor in own}
    for predictor, _, at in design.predictors() if owner else ():
        by_feature[at] = owner.get(predictor, 0)

    constant = reduction.constant & design.is_slope if intercept else np.zeros(design.width, bool)
    is_flat = np.array([bool(scale and scale.flat) for scale in stated.values()])[by_feature]
    is_scaled = {
        name: scale is None if options.standardize is None else options.standardize for name, scale in stated.items()
    }
    centres = centres_for(design, intercept, reduction.mean, np.array(list(is_scaled.values()))[by_feature])
    basis = basis_for(design, intercept, is_flat, constant, centres)
    feature = basis.main_feature(design.width)
    used = np.flatnonzero(np.bincount(by_feature[feature], minlength=len(names))).tolist() or [0]
    names, group = [names[k] for k in used], np.searchsorted(used, by_feature[feature])
    if sum(stated[name] is None or stated[name].learned for name in names) > limits.SCALES:  # type: ignore[union-attr]
        raise InputError(
            f"The model would learn more than {limits.SCALES} scales, which is the limit. Let some columns share one, "
            "as in sigma0={...: None}."
        )

    scaled = [is_scaled[name] for name in names]
    size = _sizes(reduction, basis, intercept)
    unit = np.where(design.is_slope[feature] & (size > 0), size, 1.0)
    for term, at in design.categories:
        if not term.is_plain:  # an interaction is seen at unit sd as a whole
            own = (at.start <= feature) & (feature < at.stop)
            unit[own] = np.linalg.norm(size[own]) or 1.0
    two_valued = _half_ranges(design, reduction)[feature] if intercept and options.standardize is None else np.nan
    unit = np.where(np.array(scaled)[group], np.where(two_valued > 0, two_valued, unit), 1.0)

    length = float(reduction.scatter.lengths(intercept)[-1])
    if length == 0 and None in (options.sigma, *(stated[name] for name in names)):
        raise constant_response(reduction.cases == 1 and intercept)
    scales = {"sigma": options.sigma or Learned(HalfStudentT(_NU, length / math.sqrt(reduction.cases)))}
    for k, name in enumerate(names):
        scales[name] = stated[name] or _default_sigma0(design, reduction, basis, intercept, unit, size, group == k)
    model = Model(
        design, reduced.target, intercept, basis, unit, group, scales, any(scaled),
        members={name: members[name] for name in names if name in members},
        unscaled=tuple(name for name, is_scaled in zip(names, scaled, strict=True) if not is_scaled),
        centres=centres, noise=options.noise,
        spread=_spread(design.spread, data) if design.spread and data else None,
        has_two_valued=bool(np.any(two_valued > 0)),
    )  # fmt: skip
    idle = [design.features[j] for j in np.flatnonzero(constant)]
    return model, (f"No effect can be measured for {quoted(idle)}: constant in these rows.",) if idle else ()


def for_response(model: Model, options: Options, old: Reduction, new: Reduction, target: str) -> Model:
    """The model for another response on the same rows. Only the default priors change, in proportion to y's spread."""
    stated = {"sigma": options.sigma} | _groups(options, model.design)[1]
    before, after = (float(reduction.scatter.lengths(model.intercept)[-1]) for reduction in (old, new))
    scales = {name: scale if stated[name] else scale.times(after / before) for name, scale in model.scales.items()}
    return replace(model, target=target, scales=scales)


def _groups(options: Options, design: Design) -> tuple[dict[str, tuple[str, ...]], dict[str, Scale | None]]:
    """The predictors of each group but the shared one, and every group's stated scale. The shared group is first."""
    members: dict[str, tuple[str, ...]] = {}
    stated = {SHARED: options.sigma0.get(...)}
    for key, scale in options.sigma0.items():
        if key is not ...:
            own = tuple(
                find_columns(
                    [_spelled(name, design) for name in key], design.names, " The keys of sigma0 must be among them."
                )
            )
            name = f"sigma0[{'+'.join(own)}]"
            if name in members:
                raise InputError(f"sigma0 names {quoted(own)} more than once. Give each column one σ₀.")
            members[name], stated[name] = own, scale
    named = Counter(predictor for own in members.values() for predictor in own)
    if twice := [predictor for predictor, count in named.items() if count > 1]:
        raise InputError(f"sigma0 names {quoted(twice)} more than once. Give each column one σ₀.")
    for term in design.terms if ... not in options.sigma0 else ():
        if term.has_own_scale and term.names[0] not in named:
            name = f"sigma0[{term.names[0]}]"
            members[name], stated[name] = term.names, None
    return members, stated


def _spread(design: Design, data: Dataset) -> Spread:
    """Each slope of log σ has a prior sd of 1 for each sd of its column, as has each level and each spline's curve."""
    Z = data.X.spread  # type: ignore[union-attr]
    assert Z is not None
    centre = np.average(Z, axis=0, weights=data.counts)
    sd = np.sqrt(np.average((Z - centre) ** 2, axis=0, weights=data.counts))
    varies = sd > 1e-12 * np.abs(centre)
    basis = basis_for(design, True, None, design.is_slope & ~varies)
    per_unit = np.where(design.is_slope & varies, 1 / np.where(varies, sd, 1), 1)
    for term, at in design.categories:
        per_unit[at] = 1 / (np.linalg.norm(sd[at]) or 1) if term.slopes else 1
    count = len(basis.main_feature(design.width))
    if not count:
        raise InputError(f"Nothing in sigma_by, {design.formula!r}, varies. Leave it out.")
    return Spread(centre, (basis.to_features(np.eye(count)) * per_unit).T)


def _spelled(name: str, design: Design) -> str:
    """A formula's terms are named without spaces or outer brackets."""
    if not design.formula or name in design.names:
        return name
    tight = "".join(name.split())
    return tight[1:-1] if tight.startswith("(") and tight.endswith(")") else tight


def _sizes(reduction: Reduction, basis: Basis, centred: bool) -> Array:
    """The sd of each coordinate's column, or its root mean square."""
    if basis.matrix is None:
        lengths = reduction.lengths(centred)[:-1]
    else:
        dense = basis.matrix[reduction.is_dense]
        lengths = reduction.scatter.mapped(lambda rows: rows @ dense).lengths(centred)[:-1]
        if reduction.tally:
            lengths = lengths + reduction.coded_lengths(basis.matrix[~reduction.is_dense], centred)
    return lengths / math.sqrt(reduction.scatter.n)


def _half_ranges(design: Design, reduction: Reduction) -> Array:
    """For a feature of a predictor with two values, the unit that puts them at ±1; otherwise NaN."""
    half = np.full(design.width, np.nan)
    half[reduction.is_dense] = (reduction.two_values[1] - reduction.two_values[0]) / 2
    for term, at in design.spans:
        if isinstance(term, Category) and term.is_plain and not term.has_own_scale:
            half[at] = math.sqrt(0.5)  # its one contrast is ±1/√2
        elif isinstance(term, Smooth) or (isinstance(term, Computed) and term.slopes[1:]):
            half[at] = np.nan
    return half


def _default_sigma0(
    design: Design, reduction: Reduction, basis: Basis, centred: bool, unit: Array, size: Array, own: Array
) -> Scale:
    """Wide enough that the group alone could account for y's variance, also through its weak directions."""
    seen, feature = size[own] / unit[own], basis.main_feature(design.width)[own]
    if (design.is_numeric & ~design.is_slope)[feature].all():
        squares = np.ones(1)  # a spline's weak directions are its penalty, and are meant to be weak
    elif (~reduction.is_dense[feature]).sum() > _MOST_DECOMPOSED:
        squares = (reduction.lengths(centred)[feature] / unit[own]) ** 2
    else:
        squares = spectrum_of(reduction, basis, centred, unit, own).s ** 2
    squares = squares[squares > 0]
    unevenness = math.sqrt(squares.mean() / np.exp(np.log(squares).mean())) if len(squares) else 1.0
    sd = float(reduction.scatter.lengths(centred)[-1]) / math.sqrt(reduction.scatter.n)
    return Learned(HalfStudentT(_NU, sd / (float(np.linalg.norm(seen)) or 1.0) * min(len(seen) or 1, unevenness)))
