"""The next model for each warning. Gaussian ones are fitted and checked first, and offered only if they help."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bayes_ridge import limits
from bayes_ridge.api.fitting import fit_dataset
from bayes_ridge.arrays import Array
from bayes_ridge.display import number
from bayes_ridge.engines.interface import total_and_se
from bayes_ridge.errors import InputError
from bayes_ridge.formulas.syntax import Node, parse
from bayes_ridge.reporting.analysis import Analysis, Cure, Finding, HeldOut, Remedy, listed
from bayes_ridge.reporting.methods import pasteable
from bayes_ridge.reporting.origin import Change, Origin

type Check = Callable[[HeldOut], Finding | None]

_MOST_SPELLED, _MOST_SMOOTHS = 12, 3
_ADVICE = {
    Cure.OTHER_PREDICTORS: "Mend any other warning first. Beyond that, it takes other predictors or more rows.",
    Cure.GROUPS: "If the rows come in groups, add (1 | group) to the formula. AR(1) takes single rows, with no gaps.",
    Cure.STUDENT: "Heavy tails may help, if there are few scales to learn: beside dozens, the sampler can fail.",
    Cure.CENTRE: "Centre a predictor before taking its powers, or use poly(x, k) or s(x) in a formula.",
    Cure.BINARY: "A response with two values needs logistic regression, which this library does not fit.",
    Cure.DISCRETE: "It needs a model for counts or for ordered categories, which this library does not fit.",
    Cure.BOUNDED: "Failing a transform, it needs a censored, count or beta model, which this library does not fit.",
    Cure.DROP_COPIES: "If they are copies, remove them and fit again. If they are separate cases, nothing is wrong.",
    Cure.STATE_PRIORS: "More rows, or priors that state what is known, would help. Unset scales are learned.",
}


class Doctor:
    """It prescribes for one fit, and remembers its trials, since several warnings can share a cure."""

    def __init__(self, held: HeldOut, origin: Origin) -> None:
        self.held, self.origin, self.model = held, origin, held.analysis.fit.model
        self._trials: dict[Change, HeldOut | None] = {}
        design = self.model.design
        if design.formula:
            self.response, self.terms = map(str, parse(design.formula).parts)
        else:
            is_long = len(design.names) > _MOST_SPELLED and origin.uses_all_columns
            self.response, self.terms = _name(origin.target), "." if is_long else " + ".join(map(_name, design.names))

    def treat(self, check: Check) -> Finding | None:
        """The check's finding, with its remedies if it is a warning."""
        finding = check(self.held)
        if not (finding and finding.gist):
            return finding
        offers = (
            self._offer(*candidate, check, finding) for cure in finding.cures for candidate in self._next(cure, finding)
        )
        remedies = [remedy for remedy in offers if remedy]
        if not remedies:
            advice = [
                _ADVICE[cure]
                for cure in finding.cures
                if cure in _ADVICE and not (cure is Cure.STUDENT and self.model.noise)
            ]
            remedies = [
                Remedy(
                    " ".join(advice)
                    or "No model that could be tried here helps. Look for a missing predictor or interaction."
                )
            ]
        return replace(finding, remedies=tuple(remedies))

    def _next(self, cure: Cure, finding: Finding) -> Iterator[tuple[str, Change]]:
        """The changes that are possible, each with its description."""
        model, options, data = self.model, self.origin.options, self.held.analysis.data
        columns = [name for name in finding.columns if name in model.design.columns]
        if cure is Cure.TRANSFORM and not (model.design.transform or self._has_stated_units):
            for function in _transforms(data.y):
                response = f"{function}({self.response})"
                yield f"Model {response}", Change(f"{response} ~ {self.terms}")
        elif cure is Cure.SMOOTH:
            if columns := [name for name in columns if f"s({_name(name)})" not in model.design.names][:_MOST_SMOOTHS]:
                smooths = " + ".join(f"s({_name(name)})" for name in columns)
                yield (
                    f"Let {listed(columns)} curve",
                    Change(f"{self.response} ~ {self.terms} + {smooths}", adds_smooths=True),
                )
        elif cure in (Cure.OWN_SCALE, Cure.NO_SHRINKAGE):
            for name in finding.columns:
                if not any(name in key for key in options.sigma0 if key is not ...):
                    text = f"Give {name} its own σ₀" if cure is Cure.OWN_SCALE else f"Do not shrink {name}"
                    yield text, Change(own=name, is_flat=cure is Cure.NO_SHRINKAGE)
        elif len(model.unit) > limits.VERIFY_COLUMNS:
            return
        elif cure is Cure.STUDENT and not model.noise and len(model.learned) <= limits.TRIAL_SCALES:
            yield "Allow heavy tails", Change(noise="student")
        elif cure is Cure.AR1 and not model.noise and data.counts is None and (np.diff(data.row_lines) == 1).all():
            yield "If the rows are in order of time, allow each error to follow the last", Change(noise="ar1")
        elif cure is Cure.SIGMA_BY and columns and not model.spread:
            terms = [own if f"s({own})" not in model.design.names else f"s({own})" for own in map(_name, columns[:2])]
            yield f"Let σ vary with {listed(columns[:2])}", Change(sigma_by=" + ".join(terms))

    @property
    def _has_stated_units(self) -> bool:
        """A stated scale is in y's units, and would mean nothing for a transform of y."""
        options = self.origin.options
        return any(scale and scale.proper for scale in (options.sigma, *options.sigma0.values()))

    def _offer(self, text: str, change: Change, check: Check, before: Finding) -> Remedy | None:
        if (change.formula or change.sigma_by) and any("`" in name for name in self.model.design.columns):
            return None  # no formula can name such a column
        command = pasteable(self.origin.command(change))
        if change.noise or change.sigma_by or not self.model.is_gaussian:
            return Remedy(f"{text}. This model is sampled, so it has not been tried.", command)
        # With many columns to a row, most rows move the scales so far that leaving each out takes a refit.
        if len(self.model.unit) > np.clip(len(self.held.z) / 2, 50, limits.TRIAL_COLUMNS):
            return Remedy(f"{text}. With so many columns it has not been tried.", command)
        if change.adds_smooths and len(self.model.learned) > limits.TRIAL_SCALES:
            return Remedy(f"{text}. Beside so many scales that can take minutes, so it has not been tried.", command)
        if not (trial := self._trial(change)):
            return None
        after = check(trial)
        gain, se = total_and_se(trial.log_density - self.held.log_density, self.held.analysis.weights)
        is_gone = not (after and after.gist)
        if not (is_gone or (after and after.size < 0.9 * before.size)) or not (change.is_flat or gain > max(se, 2)):
            return None
        return Remedy(
            f"{text}. Tried: this warning {'goes' if is_gone else 'stays, but is smaller'}, and the predictive "
            f"score (elpd) {'rises' if gain > 0 else 'falls'} by {number(abs(gain), 2, beside=se)} ± {number(se, 2)}.",
            command,
        )

    def _trial(self, change: Change) -> HeldOut | None:
        if change not in self._trials:
            self._trials[change], a = None, self.held.analysis
            try:
                with warnings.catch_warnings(action="ignore", category=UserWarning):  # the first reading gave them
                    data = self.origin.rows(change.formula) if change.formula else a.data
                if np.array_equal(data.observed, a.data.observed):
                    fit = fit_dataset(data, change.applied_to(self.origin.options))
                    self._trials[change] = HeldOut(Analysis(data, fit, a.prob), fit.engine.leave_one_out(data))
            except InputError:
                pass  # a model that cannot be fitted is no remedy
        return self._trials[change]


def _name(column: str) -> str:
    return str(Node("column", column))


def _transforms(y: Array) -> list[str]:
    """Those whose domain holds every value, with a finite slope."""
    if y.min() > 0:
        return ["logit", "log"] if y.max() < 1 else ["log", "sqrt"]
    return ["log1p"] if y.min() == 0 and (y == 0).mean() < 0.05 else []
