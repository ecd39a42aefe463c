"""The laws of a complex modulus g(s). Each is passive: at s = iω, its loss part is not negative."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import warn
from dashpot._model.dofs import finite_number, finite_vector

_PERCENT_FROM = 2.0  # the best damping materials peak below this loss factor
NOT_PASSIVE = "Such a law is not passive: it would feed energy in."


def warn_of_high_loss(eta: float, name: str) -> None:
    """Warn of a loss factor that was more likely meant as a percentage."""
    if eta >= _PERCENT_FROM:
        warn(f"{name} is a fraction, and {eta:g} is very high. For {eta:g}%, write {eta / 100:g}.")


class _Law:
    """g(s) = g(0) + excess(s). The solvers keep the two apart, so that neither rounds the other."""

    def __call__(self, s: ArrayLike) -> Array:
        """The modulus at complex frequencies. At s = iω it is storage + i · loss."""
        return self._at_rest + self._excess(np.asarray(s, dtype=complex))

    @property
    def _at_rest(self) -> float:
        raise NotImplementedError

    def _excess(self, s: Array) -> Array:
        raise NotImplementedError

    def _slope(self, s: Array) -> Array:
        raise NotImplementedError

    def _number(self, key: str) -> float:
        """A field, which is stored as a float that is not negative."""
        name = f"{key} of a {type(self).__name__}"
        value = finite_number(getattr(self, key), name)
        if value < 0:
            raise ModelError(f"{name} is negative: {value:g}. {NOT_PASSIVE}")
        object.__setattr__(self, key, value)
        return value


@dataclass(frozen=True, kw_only=True)
class LossFactor(_Law):
    """The modulus 1 + i eta at every positive frequency: structural, or hysteretic, damping.

    Call it with s = iω for its value.

    Parameters
    ----------
    eta : float
        The loss factor, as a fraction. When small, it is twice the damping ratio at resonance.

    Examples
    --------
    >>> import dashpot as dp
    >>> complex(dp.LossFactor(eta=0.2)(50j))
    (1+0.2j)
    """

    eta: float

    def __post_init__(self) -> None:
        warn_of_high_loss(self._number("eta"), "eta")

    @property
    def _at_rest(self) -> float:
        return 1.0

    def _excess(self, s: Array) -> Array:
        return np.where(s.imag < 0, -1j * self.eta, 1j * self.eta)

    def _slope(self, s: Array) -> Array:
        return np.zeros_like(s)


class LossOnly(LossFactor):
    """The modulus i eta alone, for the imaginary part of a complex K. The real part stays in K."""

    @property
    def _at_rest(self) -> float:
        return 0.0


@dataclass(frozen=True, kw_only=True)
class Prony(_Law):
    """The modulus static + Σ g s τ / (1 + s τ): a spring beside Maxwell elements.

    Call it with s = iω for its value. `fit_prony` makes one from a table.

    Parameters
    ----------
    static : float
        The modulus after a long time.
    moduli : list of float
        Each term's g, 0 or more.
    times : list of float
        Each term's relaxation time τ, in seconds.

    Examples
    --------
    >>> import dashpot as dp
    >>> complex(dp.Prony(static=1, moduli=[2], times=[0.1])(10j))
    (2+1j)
    """

    static: float
    moduli: Sequence[float]
    times: Sequence[float]

    def __post_init__(self) -> None:
        static = self._number("static")
        moduli, times = finite_vector(self.moduli, "moduli"), finite_vector(self.times, "times")
        if len(moduli) != len(times):
            raise ModelError(
                f"There are {len(moduli)} moduli and {len(times)} times. Each term of a Prony "
                "series needs one of each."
            )
        for at in np.flatnonzero(moduli < 0)[:1]:
            raise ModelError(
                f"Term {at + 1} of the Prony series has the negative modulus {moduli[at]:g}. "
                f"{NOT_PASSIVE} fit_prony gives a series that is."
            )
        for at in np.flatnonzero(times <= 0)[:1]:
            raise ModelError(
                f"Term {at + 1} of the Prony series has the time {times[at]:g}, and a relaxation "
                "time must be above 0."
            )
        if not static + moduli.sum():
            raise ModelError("The Prony series is 0 at every frequency. Give it a modulus.")
        object.__setattr__(self, "moduli", tuple(moduli.tolist()))
        object.__setattr__(self, "times", tuple(times.tolist()))

    @property
    def _at_rest(self) -> float:
        return self.static

    def _excess(self, s: Array) -> Array:
        z = s[..., None] * np.array(self.times)
        return np.asarray(z / (1 + z) @ np.array(self.moduli))

    def _slope(self, s: Array) -> Array:
        times = np.array(self.times)
        return np.asarray(times / (1 + s[..., None] * times) ** 2 @ np.array(self.moduli))


@dataclass(frozen=True, kw_only=True)
class Fractional(_Law):
    """The modulus (static + glassy z) / (1 + z), with z = (s time)^order: a fractional Zener law.

    Call it with s = iω for its value.

    Parameters
    ----------
    static, glassy : float
        The modulus at very low and at very high frequency.
    time : float
        The relaxation time, in seconds.
    order : float
        Above 0, and at most 1.

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.Fractional(static=1, glassy=3, time=0.1, order=1)(10j).round(9).tolist()
    (2+1j)
    """

    static: float
    glassy: float
    time: float
    order: float

    def __post_init__(self) -> None:
        if not 0 < (order := finite_number(self.order, "order")) <= 1:
            raise ModelError(
                f"order of a Fractional is {order:g}, and must be above 0 and up to 1."
            )
        if (time := finite_number(self.time, "time")) <= 0:
            raise ModelError(f"time of a Fractional is {time:g}, and must be above 0.")
        static, glassy, *_ = map(self._number, ("static", "glassy", "time", "order"))
        if glassy < static:
            raise ModelError(
                f"The glassy modulus {glassy:g} is below the static one, {static:g}. {NOT_PASSIVE}"
            )
        if not glassy:
            raise ModelError("The Fractional law is 0 at every frequency. Give it a modulus.")

    @property
    def _at_rest(self) -> float:
        return self.static

    def _excess(self, s: Array) -> Array:
        z = (s * self.time) ** self.order
        return np.asarray((self.glassy - self.static) * z / (1 + z))

    def _slope(self, s: Array) -> Array:
        z = (s * self.time) ** self.order
        return np.asarray((self.glassy - self.static) * self.order * z / (s * (1 + z) ** 2))


Modulus: TypeAlias = LossFactor | Prony | Fractional


def at_rest(modulus: Modulus) -> float:
    """The real modulus at zero frequency."""
    return modulus._at_rest


def excess(modulus: Modulus, s: ArrayLike) -> Array:
    """g(s) less the modulus at rest."""
    return modulus._excess(np.asarray(s, dtype=complex))


def slope(modulus: Modulus, s: ArrayLike) -> Array:
    """g'(s)."""
    return modulus._slope(np.asarray(s, dtype=complex))


def require_modulus(modulus: object, owner: str) -> None:
    """Refuse anything but one of the laws."""
    if not isinstance(modulus, Modulus):
        raise ModelError(
            f"The modulus of {owner} is a LossFactor, Prony or Fractional, not {modulus!r}. For a "
            "table against frequency, use fit_prony."
        )
