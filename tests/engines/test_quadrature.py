import numpy as np
import pytest
from scipy import special, stats

import bayes_ridge as br
from bayes_ridge.engines.exact.quadrature import Distribution, cover, gauss_rule, log_integral


def integrate(log_density, lo=-5.0, hi=5.0):
    return cover(lambda x, _: log_density(x), np.array([lo]), np.array([hi]), depth=30)


@pytest.mark.parametrize(("centre", "sd"), [(0, 1), (0.123, 1e-6), (400, 0.01), (-3, 500)])
def test_a_peak_is_found_wherever_it_lies(centre, sd):
    assert log_integral(*integrate(stats.norm(centre, sd).logpdf))[0] == pytest.approx(0, abs=1e-9)


def test_a_narrow_second_peak_between_the_nodes_is_not_missed():
    found = integrate(lambda x: np.logaddexp(stats.norm(-3.125, 0.02).logpdf(x), stats.norm(2.65, 0.004).logpdf(x)))
    assert log_integral(*found)[0] == pytest.approx(np.log(2), abs=1e-9)


def test_a_density_that_cannot_be_resolved_is_refused():
    with pytest.raises(br.InputError, match="could not be integrated"):
        integrate(lambda x: 0 * x)


def test_quantiles_of_a_skewed_density():
    x, f = integrate(stats.loggamma(1.5).logpdf)
    q = np.array([1e-4, 0.025, 0.5, 0.975])
    np.testing.assert_allclose(Distribution.on(x[0], f[0]).quantile(q), stats.loggamma(1.5).ppf(q), atol=1e-6)


def test_the_gauss_rule_of_a_normal_is_hermites():
    x, f = cover(lambda x, _: -(x**2) / 2, np.array([-9.0]), np.array([9.0]), depth=60)
    nodes, weights = gauss_rule(x, special.softmax(f), 5)
    expected = special.roots_hermitenorm(5)
    np.testing.assert_allclose([nodes[0], weights[0] * np.sqrt(2 * np.pi)], expected, atol=1e-10)


@pytest.mark.parametrize(("k", "centre"), [(9e5, 29.52), (2e8, 5.51), (1e5, -7.55), (3e6, -26.67)])
def test_a_steep_peak_is_not_traded_between_the_lattices_ends(k, centre):
    x, f = cover(lambda x, _: -k * np.cosh(2 * (x - centre)), np.array([-0.5]), np.array([1.5]), depth=30, size=41)
    assert log_integral(x, f)[0] + k == pytest.approx(np.log(special.k0e(k)), abs=1e-9 + 1e-14 * k)
