"""Models that depend on a parameter. Each function returns one that gives M, C and K at a value."""

import numpy as np
import scipy.linalg
from scipy import sparse

import dashpot as dp

TURN = np.array([[0.0, 1.0], [-1.0, 0.0]])


def maker(matrices, **options):
    """The `make` of a sweep."""
    return lambda value: dp.System(**dict(zip("MCK", matrices(value), strict=True)), **options)


def true_poles(M, C, K, shift):
    """Every finite pole by LAPACK alone, most exact near `shift`. M may be singular."""
    M, C, K = (x.toarray() if sparse.issparse(x) else np.asarray(x, float) for x in (M, C, K))
    Q = (M * shift + C) * shift + K
    scale = 1 / np.sqrt(np.abs(Q.diagonal()))
    Q, M, slope = (
        x * scale[:, None] * scale for x in (Q, M * shift**2, shift * (2 * shift * M + C))
    )
    companion = np.eye(2 * len(M), k=len(M))
    companion[len(M) :] = -np.linalg.solve(Q, np.hstack([M, slope]))
    inverted = scipy.linalg.eigvals(companion)
    return shift + shift / inverted[np.abs(inverted) > 1e-5]


def ziegler(b):
    """A double pendulum with joint damping b, under a follower load."""
    M, joints = [[3, 1], [1, 1]], np.array([[2, -1], [-1, 1]])
    return lambda P: (M, b * joints, joints + P * np.array([[-1, 1], [0, 0]]))


def bar(n, *, is_lumped=False):
    """M, K, and the matrices of ∫w'² and ∫w w' for a free beam with unit length, mass and EI."""
    h = 1 / n
    units = np.outer([1, h, 1, h], [1, h, 1, h])
    elements = [
        np.array([[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]])
        * (h / 420),
        np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]) / h**3,
        np.array([[36, 3, -36, 3], [3, 4, -3, -1], [-36, -3, 36, -3], [3, -1, -3, 4]]) / (30 * h),
        np.array([[-30, 6, 30, -6], [-6, 0, 6, -1], [-30, -6, 30, 6], [6, 1, -6, 0]]) / 60,
    ]
    if is_lumped:
        elements[0] = np.diag([h / 2, 0, h / 2, 0])
    dofs = 2 * np.arange(n)[:, None] + np.arange(4)
    places = dofs.repeat(4, axis=1).ravel(), np.tile(dofs, 4).ravel()
    return [sparse.csr_array((np.tile((x * units).ravel(), n), places)) for x in elements]


def at(n, entries):
    """An n × n matrix from {(row, column): value}."""
    return sparse.csr_array((list(entries.values()), tuple(zip(*entries, strict=True))), (n, n))


def column(n, *, follows, external=0.0, internal=0.0, is_lumped=False):
    """A cantilever under a tip load: Beck's column if the load follows the tip, else Euler's."""
    M, K, geometric, _ = (x[2:, 2:] for x in bar(n, is_lumped=is_lumped))
    load = at(2 * n, {(2 * n - 2, 2 * n - 1): float(follows)}) - geometric
    return lambda P: (M, external * M + internal * K, K + P * load)


def panel(n):
    """A simply supported strip in supersonic flow, by piston theory, over the dynamic pressure."""
    free = np.delete(np.arange(2 * n + 2), [0, 2 * n])
    M, K, _, slope = (x[free][:, free] for x in bar(n))
    return lambda pressure: (M, 0 * M, K + pressure * slope)


def rotor(n, *, ky=1.0, c=400.0, seal=0.0, beta=0.0, is_lumped=False, link=0.0, k=2e6):
    """A shaft with two discs on bearings, over its speed. The y rows follow the x rows.

    The bearings are `ky` times as stiff along y. A seal's cross stiffness is `seal` · speed.
    """
    M, K, *_ = bar(n, is_lumped=is_lumped)
    size, discs = 2 * n + 2, (2 * (n // 3), 2 * (3 * n // 4))
    tilts = at(size, {(i + 1, i + 1): 1.0 for i in discs})
    M = 15 * M + at(size, {(i, i): 30.0 for i in discs}) + 0.3 * tilts
    stiff = at(size, {(2, 2): link, (4, 4): link, (2, 4): -link, (4, 2): -link})
    K, bearings = 6e4 * K + stiff, at(size, {(0, 0): 1.0, (size - 2, size - 2): 1.0})
    M, shaft = sparse.block_diag([M, M], "csr"), sparse.block_diag([K, K], "csr")
    K = shaft + k * sparse.block_diag([bearings, ky * bearings], "csr")
    C = c * sparse.block_diag([bearings, bearings], "csr") + beta * shaft
    G, cross = (
        sparse.kron(TURN, x, "csr") for x in (0.6 * tilts, at(size, {(discs[0],) * 2: seal}))
    )
    return lambda speed: (M, C + speed * G, K + speed * cross)
