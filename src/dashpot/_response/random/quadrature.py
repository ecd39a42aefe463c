"""Nodes and weights that integrate a spectral density over frequency."""

import numpy as np
from numpy.polynomial.legendre import leggauss

from dashpot._linalg.arrays import Array
from dashpot._response.frequency.grid import refined
from dashpot._response.random.poles import is_undamped
from dashpot._response.random.psd import Density, Tabulated

_ORDER = 10  # on a panel no wider than its distance from the poles, this leaves about 1e-11


def quadrature(density: Density, poles: Array) -> tuple[Array, Array]:
    """ω and weights such that Σ weight · g(ω) = ∫ density · g df, for g rational with these poles.

    An undamped pole that the density reaches is left unresolved: either g is free of it, or the
    integral is infinite.
    """
    is_table = isinstance(density, Tabulated)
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
    edges = refined(np.sort(edges), singular[singular.imag >= 0], 1.0)

    points, shares = leggauss(_ORDER)
    points, shares = (points + 1) / 2, shares / 2
    widths = np.diff(edges)[:, None]
    nodes, weights = (edges[:-1, None] + widths * points).ravel(), (widths * shares).ravel()
    if not is_table:
        # Beyond the poles the integrand is smooth in 1/ω.
        nodes = np.append(nodes, edges[-1] / points)
        weights = np.append(weights, edges[-1] * shares / points**2)
    weights = weights * density._at(nodes) / (2 * np.pi)
    return nodes[weights > 0], weights[weights > 0]
