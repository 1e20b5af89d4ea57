"""The Gaussian process, against scikit-learn's with the same hyperparameters."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern, WhiteKernel

from krogh_helpers.estimator.variance import OutputProcesses
from krogh_helpers.members import kernels, likelihood
from krogh_helpers.members.gaussian_process import GaussianProcess
from krogh_helpers.members.process_members import ProcessLearner
from krogh_helpers.tables.encoder import Encoder

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(2, 24, 3))
Y = 50 + 7 * np.sin(X[:, 0]) + rng.normal(size=24)
PROCESS = GaussianProcess.fit(X, Y, kernels.MATERN.drop_warps())
KERNELS = [kernels.RBF, kernels.MATERN, kernels.ANOVA]


def predict_reference(process, x, y, new, novel_lengths=()):
    """Return scikit-learn's mean and covariance of new measurements."""
    inverse_lengths, _, _, signal, linear, noise, _ = process.hyperparameters
    lengths = np.append(1 / inverse_lengths, novel_lengths)
    is_matern = process.kernel.family == "matern"
    shape = Matern(lengths, nu=2.5) if is_matern else RBF(lengths)
    kernel = signal * shape + linear / 3 * DotProduct(1e-9) + process.kernel.constant
    model = GaussianProcessRegressor(kernel + WhiteKernel(noise), optimizer=None)
    mean, covariance = model.fit(x, (y - Y.mean()) / Y.std()).predict(
        new, return_cov=True
    )
    return Y.mean() + Y.std() * mean, Y.var() * covariance


@pytest.mark.parametrize("kernel", KERNELS)
def test_gradient_matches_finite_differences(kernel):
    def build_objective(z):
        return likelihood._Objective(z, X, (Y - 50) / 7, kernel, np.array([-0.5, 0.4]))

    size = likelihood._make_prior(kernel, 3)[1].shape[1]
    z = np.random.default_rng(1).normal(0, 0.3, size)
    expected = approx_fprime(z, lambda z: build_objective(z).loss, 1e-7)
    gradient = build_objective(z).compute_derivatives()[0]
    assert gradient == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_damped_step_is_the_same_with_more_parameters_than_rows():
    factor, gradient = X.T, Y
    expected = np.linalg.solve(factor.T @ factor + 2 * np.eye(24), gradient)
    assert likelihood._solve_damped(factor, 2, gradient) == pytest.approx(expected)


@pytest.mark.parametrize("kernel", KERNELS[:2])
def test_stationary_process_matches_scikit_learn(kernel):
    process = GaussianProcess.fit(X, Y, kernel.drop_warps())
    mean, covariance = predict_reference(process, X, Y, NEW)
    actual = process.predict_marginal(NEW, with_noise=True)
    assert np.array(actual) == pytest.approx(np.array([mean, covariance.diagonal()]))


@pytest.mark.parametrize("kernel", KERNELS)
def test_member_mean_matches_the_process(kernel):
    encoder, y = Encoder.fit(X), np.exp(Y / 10)
    rows, new = encoder.encode_table(X), encoder.encode_table(NEW)
    members = ProcessLearner(kernel).fit(rows, y[:, None], np.zeros((1, 24), bool), rng)
    x, new_x = (each.compress_features().astype(float) for each in (rows, new))
    expected = GaussianProcess.fit(x, y, kernel).predict_marginal(new_x)[0]
    assert members.predict(new)[0, :, 0] == pytest.approx(expected, rel=1e-4)


def test_anova_correlation_is_a_product_over_features():
    shares = np.array([0.2, 0.9, 0.5])
    factors = 1 - shares + shares * np.exp(-0.5 * (NEW[:, None] - X) ** 2)
    correlation = kernels.compute_correlation("anova", NEW, X, shares)
    assert correlation == pytest.approx(factors.prod(axis=2))


@pytest.mark.parametrize(
    ("kernel", "function", "max_error"),
    [
        (kernels.RBF, lambda x: x[:, 0] ** 2 * x[:, 1] + x[:, 2], 0.002),
        (kernels.ANOVA, lambda x: np.exp(x[:, :5].sum(axis=1) / 4), 0.01),
        (kernels.ANOVA, lambda x: np.sin(2 * x).sum(axis=1), 0.02),
    ],
    ids=["polynomial", "product", "additive"],
)
def test_process_is_nearly_exact_on_its_own_family(kernel, function, max_error):
    x, new = np.random.default_rng(0).uniform(-1.7, 1.7, (2, 80, 6))
    mean = GaussianProcess.fit(x, function(x), kernel).predict_marginal(new)[0]
    assert np.std(mean - function(new)) < max_error * function(new).std()


def test_posterior_treats_a_novel_value_as_an_indicator():
    indicators = np.eye(3)[np.arange(24) % 3, 1:]
    length = np.exp(-np.log(PROCESS.hyperparameters.inverse_lengths).mean())
    x, new = np.hstack([X, 0 * indicators]), np.hstack([NEW, indicators])
    mean, covariance = predict_reference(PROCESS, x, Y, new, [length] * 2)
    joint = PROCESS.predict_joint(NEW, indicators @ indicators.T, with_noise=True)
    marginal = PROCESS.predict_marginal(NEW, indicators.sum(axis=1), with_noise=True)
    expected = [mean, covariance, mean, covariance.diagonal()]
    for actual, reference in zip([*joint, *marginal], expected, strict=True):
        assert actual == pytest.approx(reference, abs=1e-3)


def test_leave_one_out_matches_refitting():
    mean, variance = predict_reference(PROCESS, X[1:], Y[1:], X[:1])
    first = np.array(PROCESS.predict_leave_one_out())[:, 0]
    assert first == pytest.approx([mean[0], variance[0, 0]], abs=1e-3)


def test_out_of_fold_moments_match_refitting():
    rows, folds = Encoder.fit(X).encode_table(X), np.arange(24) % 4
    processes = OutputProcesses.from_labels(rows, Y[:, None], folds, PROCESS.kernel)
    x, in_fold = rows.compress_features().astype(float), folds == 1
    expected_mean, covariance = predict_reference(
        processes.processes[0], x[~in_fold], Y[~in_fold], x[in_fold]
    )
    mean, variance = processes.predict_out_of_fold(rows, folds)
    assert mean[in_fold, 0] == pytest.approx(expected_mean, abs=1e-3)
    assert variance[in_fold, 0] == pytest.approx(covariance.diagonal(), abs=1e-3)
