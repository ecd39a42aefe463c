"""Classical damping models, and their fit to damping ratios."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import argument, collected_warnings, warn
from dashpot._model.dofs import finite_number, finite_vector, within_limit
from dashpot._model.elements import Mass, Spring
from dashpot._model.materials.moduli import Modulus


@dataclass(frozen=True)
class DampingLaw:
    """Any classical damping model, in the one form that the solvers use.

    A mode's rate 2ζω is alpha + beta ω², plus the higher terms of a series or its own ratio.
    """

    alpha: float = 0.0
    beta: float = 0.0
    higher: tuple[float, ...] = ()  # the factors on ω⁴, ω⁶, …
    zeta: tuple[float, ...] = ()  # from the lowest mode; the last one repeats
    exclude: tuple[Mass | Spring, ...] = ()

    @property
    def needs_modes(self) -> bool:
        """Whether writing it as a matrix takes the undamped modes."""
        return bool(self.zeta) or any(self.higher)

    @property
    def has_negative_term(self) -> bool:
        """If not, no mode can have negative damping."""
        return min(self.alpha, self.beta, *self.higher, *self.zeta) < 0

    def modal_rates(self, eigenvalues: Array) -> Array:
        """2ζω of the lowest modes, less alpha + beta ω²."""
        if not self.zeta:
            return np.asarray(polynomial.polyval(eigenvalues, (0.0, 0.0, *self.higher)))
        ratios = np.array(self.zeta)[np.minimum(np.arange(len(eigenvalues)), len(self.zeta) - 1)]
        return np.asarray(2 * ratios * np.sqrt(np.abs(eigenvalues)))

    def rates(self, eigenvalues: Array) -> Array:
        """2ζω of the lowest modes."""
        return self.alpha + self.beta * eigenvalues + self.modal_rates(eigenvalues)


@dataclass(frozen=True, kw_only=True)
class Rayleigh:
    """Classical damping C = alpha M + beta K.

    Parameters
    ----------
    alpha, beta : float
        The factors on M and K, in 1/s and s. `fit_rayleigh` finds them from damping ratios.
    exclude : list of Mass and Spring, optional
        Parts of the model that get no share of it, such as braces and isolators.

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.System(M=2, K=8, damping=dp.Rayleigh(alpha=0.5, beta=0.25)).C.tolist()
    [[3.0]]
    """

    alpha: float
    beta: float
    exclude: Sequence[Mass | Spring] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", finite_number(self.alpha, "alpha"))
        object.__setattr__(self, "beta", finite_number(self.beta, "beta"))
        alone = isinstance(self.exclude, str) or not isinstance(self.exclude, Iterable)
        object.__setattr__(self, "exclude", (self.exclude,) if alone else tuple(self.exclude))
        for element in self.exclude:
            if not isinstance(element, Mass | Spring):
                raise ModelError(f"exclude takes Mass and Spring elements, not {element!r}.")

    def _law(self) -> DampingLaw:
        # A spring with a modulus is no part of K, so it has no share to lose.
        held = (one for one in self.exclude if isinstance(one, Mass) or one.modulus is None)
        return DampingLaw(self.alpha, self.beta, exclude=tuple(held))


@dataclass(frozen=True, kw_only=True)
class Caughey:
    """Classical damping C = M Σ a_k (M⁻¹K)^k.

    Parameters
    ----------
    coefficients : list of float
        a_0, a_1, … `fit_caughey` finds them from damping ratios.

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.System(M=1, K=4, damping=dp.Caughey(coefficients=[0.5, 0, 0.25])).C.tolist()
    [[4.5]]
    """

    coefficients: Sequence[float]

    def __post_init__(self) -> None:
        values = finite_vector(self.coefficients, "coefficients")
        if not len(values):
            raise ModelError("Caughey damping needs at least one coefficient.")
        object.__setattr__(self, "coefficients", tuple(values.tolist()))

    def _law(self) -> DampingLaw:
        alpha, beta, *_ = *self.coefficients, 0.0
        return DampingLaw(alpha, beta, tuple(self.coefficients[2:]))


@dataclass(frozen=True, kw_only=True)
class ModalDamping:
    """Classical damping, given as damping ratios.

    Parameters
    ----------
    zeta : float or list of float
        One fraction of critical damping for all modes, or one for each from the lowest. The last
        one repeats.

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.System(M=1, K=4, damping=dp.ModalDamping(zeta=0.05)).C.tolist()
    [[0.2]]
    """

    zeta: float | Sequence[float]

    def __post_init__(self) -> None:
        values = finite_vector(self.zeta, "zeta")
        if not len(values):
            raise ModelError("Modal damping needs at least one damping ratio.")
        # Ratios with many digits were computed, and may well be those of overdamped modes.
        if np.ndim(self.zeta) == 0 or np.array_equal(values, values.round(2)):
            warn_of_percent(values)
        ratios = tuple(values.tolist())
        object.__setattr__(self, "zeta", ratios if np.ndim(self.zeta) else ratios[0])

    def _law(self) -> DampingLaw:
        return DampingLaw(zeta=tuple(np.atleast_1d(self.zeta).tolist()))


Classical: TypeAlias = Rayleigh | Caughey | ModalDamping
Damping: TypeAlias = Classical | Modulus  # all that `damping` takes


def law_of(damping: Damping | None) -> DampingLaw:
    """What a damping model, or none, does to each mode. A modulus adds nothing to C."""
    return damping._law() if isinstance(damping, Classical) else DampingLaw()


def computed_ratios(zeta: ArrayLike) -> ModalDamping:
    """Ratios found by Dashpot, which are no percentages however round and large they are."""
    with collected_warnings():
        return ModalDamping(zeta=np.atleast_1d(zeta).tolist())


def warn_of_percent(zeta: ArrayLike) -> None:
    """Warn of ratios that are all above critical: they were more likely meant as percentages."""
    least = float(np.min(zeta))
    if least > 1:
        warn(
            f"zeta is a fraction, so {least:g} is {100 * least:g}% of critical damping. "
            f"For {least:g}%, write {least / 100:g}."
        )


def angular_frequencies(
    *,
    omega: ArrayLike | None = None,
    frequency_hz: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> Array:
    """Rad/s, from exactly one of the three ways to give frequencies."""
    ways = {"omega": omega, "frequency_hz": frequency_hz, "period": period}
    given = [name for name, values in ways.items() if values is not None]
    if len(given) != 1:
        found = f", not {' and '.join(given)}" if given else ""
        raise ModelError(f"Give the frequencies in exactly one way, such as frequency_hz{found}.")
    name = given[0]
    values = finite_vector(ways[name], name)
    if not len(values):
        raise ModelError(f"{name} is empty.")
    if values.min() < 0 or (name == "period" and values.min() == 0):
        raise ModelError(f"{name} must be positive, but has {values.min():g}.")
    within_limit(values.max(), argument(name))
    if name == "period":
        return 2 * np.pi / values
    return values if name == "omega" else 2 * np.pi * values


def fit_rayleigh(
    *,
    zeta: ArrayLike,
    omega: ArrayLike | None = None,
    frequency_hz: ArrayLike | None = None,
    period: ArrayLike | None = None,
    exclude: Sequence[Mass | Spring] = (),
) -> Rayleigh:
    """Fit Rayleigh damping: exactly at two frequencies, or by least squares at more.

    Parameters
    ----------
    zeta : float or array
        The damping ratio at every frequency, or one for each, as a fraction.
    omega, frequency_hz, period : array, optional
        The frequencies, in exactly one of rad/s, Hz and seconds.
    exclude : list of Mass and Spring, optional
        Parts of the model that get no share of the damping.

    Returns
    -------
    Rayleigh
        With ζ = α/(2ω) + βω/2.

    Examples
    --------
    >>> import dashpot as dp
    >>> fit = dp.fit_rayleigh(zeta=0.05, omega=[2, 8])
    >>> print(f"{fit.alpha:.2f} {fit.beta:.2f}")
    0.16 0.01
    """
    targets = angular_frequencies(omega=omega, frequency_hz=frequency_hz, period=period)
    alpha, beta = _fit_series(zeta, targets, 2)
    return Rayleigh(alpha=alpha, beta=beta, exclude=exclude)


def fit_caughey(
    *,
    zeta: ArrayLike,
    omega: ArrayLike | None = None,
    frequency_hz: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> Caughey:
    """Fit a Caughey series, with one term for each frequency.

    Parameters
    ----------
    zeta : float or array
        The damping ratio at every frequency, or one for each, as a fraction.
    omega, frequency_hz, period : array, optional
        The frequencies, in exactly one of rad/s, Hz and seconds.

    Returns
    -------
    Caughey
        With 2ζω = Σ a_k ω^(2k).

    Examples
    --------
    >>> import dashpot as dp
    >>> len(dp.fit_caughey(zeta=0.05, frequency_hz=[1, 3, 5]).coefficients)
    3
    """
    targets = angular_frequencies(omega=omega, frequency_hz=frequency_hz, period=period)
    return Caughey(coefficients=_fit_series(zeta, targets, len(targets)))


def _fit_series(zeta: ArrayLike, omega: Array, n_terms: int) -> list[float]:
    ratios = finite_vector(zeta, "zeta")
    if len(ratios) not in (1, len(omega)):
        raise ModelError(f"zeta has {len(ratios)} values for {len(omega)} frequencies.")
    if ratios.min() < 0:
        raise ModelError(f"zeta must not be negative, but has {ratios.min():g}.")
    if omega.min() == 0:
        raise ModelError("A rigid-body mode (frequency 0) has no damping ratio to fit.")
    n_distinct = 1 + np.count_nonzero(np.diff(np.log(np.sort(omega))) > 1e-9)
    if n_distinct < n_terms:
        raise ModelError(
            f"Fitting {n_terms} coefficients takes {n_terms} different frequencies, "
            f"not {n_distinct}."
        )
    warn_of_percent(ratios)
    ratios = np.broadcast_to(ratios, omega.shape)
    powers = 2.0 * np.arange(n_terms) - 1
    centre = np.sqrt(omega.min() * omega.max())
    with np.errstate(all="ignore"):
        design = (omega[:, None] / centre) ** powers / 2
        if len(omega) > n_terms:
            return list(np.linalg.lstsq(design, ratios, rcond=None)[0] / centre**powers)
        coefficients = np.linalg.solve(design, ratios) / centre**powers
        miss = np.abs(polynomial.polyval(omega**2, coefficients) / (2 * omega) - ratios).max()
    if not miss <= 1e-6 * ratios.max():
        raise ModelError(
            f"A series of {n_terms} terms cannot hold these damping ratios in floating point "
            f"(it misses one by {miss:.2g}). Fit fewer frequencies, or use ModalDamping."
        )
    return list(coefficients)
