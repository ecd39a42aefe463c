"""Nodes and weights that integrate a spectral density over frequency."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.legendre import leggauss, legvander

from dashpot._linalg.arrays import Array
from dashpot._response.frequency.grid import refined
from dashpot._response.random.poles import is_undamped
from dashpot._response.random.psd import Density, Tabulated

_ORDER = 10  # on a panel no wider than its distance from the poles, this leaves about 1e-11
_NODES = 12  # on a panel that is judged by its own values
_SMOOTH = 2e-5  # share of a panel's integral that its last Legendre terms may hold
_NEGLIGIBLE = 1e-8  # or of the whole integral
_LIGHT = 1e-4  # damping ratio of a peak so narrow that it could lie unseen between the nodes
_PANELS_PER_DECADE = 3
_MOST_SPLITS, _DEEPEST = 3000, 60
_TOWARDS_AN_END = 16  # where 0 Hz and infinity are, a power of the frequency is not smooth


def quadrature(density: Density, poles: Array) -> tuple[Array, Array]:
    """ω and weights such that Σ weight · g(ω) = ∫ density · g df, for g rational with these poles.

    An undamped pole that the density reaches is left unresolved: either g is free of it, or the
    integral is infinite.
    """
    edges, singular = _edges(density, poles)
    edges = refined(edges, singular, 1.0)
    points, shares = leggauss(_ORDER)
    points, shares = (points + 1) / 2, shares / 2
    widths = np.diff(edges)[:, None]
    nodes, weights = (edges[:-1, None] + widths * points).ravel(), (widths * shares).ravel()
    if not isinstance(density, Tabulated):
        # Beyond the poles the integrand is smooth in 1/ω.
        nodes = np.append(nodes, edges[-1] / points)
        weights = np.append(weights, edges[-1] * shares / points**2)
    weights = weights * density._at(nodes) / (2 * np.pi)
    return nodes[weights > 0], weights[weights > 0]


def _edges(density: Density, poles: Array) -> tuple[Array, Array]:
    """The first panels, and the poles to resolve."""
    lasting = is_undamped(poles)
    is_skipped = lasting.copy()
    if isinstance(density, Tabulated):
        is_skipped[lasting] = [density.reaches(abs(s.imag)) for s in poles[lasting]]
    singular = np.append(poles[~is_skipped], density._poles)
    if isinstance(density, Tabulated):
        edges = density.edges()
    else:
        edges = np.array([0.0, 4 * np.abs(np.append(poles, singular)).max(initial=0.0) or 1.0])
    # No node lies on an edge, so these edges keep the nodes off the skipped poles.
    skipped = poles[is_skipped].imag
    for omega in skipped[(skipped > edges[0]) & (skipped < edges[-1])]:
        if np.abs(edges - omega).min() > 1e-6 * omega:
            edges = np.append(edges, omega)
    return np.sort(edges), singular[singular.imag >= 0]


def adaptive_integrals(
    density: Density,
    poles: Array,
    gains_at: Callable[[Array], Array],
    floors_of: Callable[[Array], Array],
    lines_at_once: int,
) -> tuple[Array, Array]:
    """∫ density · g df, for a g that is not rational, and a bound on each error as a share of it.

    `poles` are near enough to g's to show its range and its narrowest peaks. `gains_at` gives
    (..., line), and `floors_of` the integrals below which those given so far count as 0.
    """
    low, high, top = _first_panels(density, poles)
    points, shares = leggauss(_NODES)
    last_terms = np.linalg.inv(legvander(points, _NODES - 1))[-2:].T
    totals, errors = np.zeros(()), np.zeros(())
    most, step = _MOST_SPLITS + len(poles) * 20, max(1, lines_at_once // _NODES)
    for depth in range(_DEEPEST + 1):
        is_rough = np.zeros(len(low), dtype=bool)
        for start in range(0, len(low), step):
            part = slice(start, start + step)
            a, b = low[part, None], high[part, None]
            x = a + (b - a) * (points + 1) / 2
            omega = np.where(x < 0, -(top**2) / x, x)
            level = density._at(omega.ravel()).reshape(x.shape) * np.abs(omega / x) * (b - a)
            if not (is_loaded := level > 0).any():
                continue
            gains = gains_at(omega[is_loaded])
            values = np.zeros((*gains.shape[:-1], *x.shape))
            values[..., is_loaded] = gains * level[is_loaded] / (2 * np.pi)
            areas, tails = values @ shares / 2, np.abs(values @ last_terms).sum(axis=-1)
            # A panel beside a peak may be far too large, so only the smooth ones set the scale.
            known = totals + (areas * (tails <= 0.1 * areas)).sum(axis=-1)
            least = _NEGLIGIBLE * np.maximum(known, floors_of(known))[..., None]
            is_left = (tails > np.maximum(_SMOOTH * areas, least)).reshape(-1, len(x)).any(axis=0)
            is_left &= ((b - a) > 1e-11 * np.abs(b))[:, 0] & (most > 0 and depth < _DEEPEST)
            totals = totals + areas[..., ~is_left].sum(axis=-1)
            errors = errors + tails[..., ~is_left].sum(axis=-1)
            is_rough[part] = is_left
        low, high, most = low[is_rough], high[is_rough], most - int(is_rough.sum())
        if not len(low):
            break
        middle = (low + high) / np.where(low * high == 0, _TOWARDS_AN_END, 2)
        low, high = np.append(low, middle), np.append(middle, high)
    if not totals.ndim:
        return totals, errors
    return totals, errors / np.maximum(np.maximum(totals, floors_of(totals)), np.finfo(float).tiny)


def _first_panels(density: Density, poles: Array) -> tuple[Array, Array, float]:
    """Their ends, and the top of the finite ones. A point x below 0 stands for ω = −top² / x."""
    edges, singular = _edges(density, poles)
    top = float(edges[-1])
    slowest = np.abs(singular[singular != 0]).min(initial=top)
    start = max(edges[0], slowest / 10)
    even = np.geomspace(start, top, 2 + int(_PANELS_PER_DECADE * np.log10(top / start)))[:-1]
    is_apart = np.abs(even[:, None] - edges).min(axis=1) > 0.05 * even
    light = singular[np.abs(singular.real) < _LIGHT * np.abs(singular)]
    edges = refined(np.union1d(edges, even[is_apart]), light, 1.0)
    if not isinstance(density, Tabulated):
        edges = np.append(-top, edges)
    return edges[:-1], edges[1:], top
