"""Classical damping plus r dampers: all poles and vectors in O(n² r²)."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import scipy.linalg

from dashpot._linalg.arrays import EPS, Array, chains, times
from dashpot._linalg.cost import low_rank_cost, state_matrix_cost
from dashpot._linalg.dense.aberth import CLUSTER, Roots, find_roots, follow_roots
from dashpot._linalg.dense.classical import scalar_roots
from dashpot._linalg.dense.modal_form import ModalForm, massless_motions
from dashpot._linalg.dense.secular import Secular, is_worth_compiling
from dashpot._linalg.dense.state_matrix import with_rigid_poles
from dashpot._linalg.eigenpairs import Eigenpairs, NotSolvedError, snap_to_zero
from dashpot._linalg.memory import require_dense_solve

_BLOCK = 256
_WARM_SWEEPS = 8
_SMALL_SVD = 6  # rows, up to which an SVD is as fast as two solves
_REPEATED = 5e-13  # relative gap; far inside the backward error that is accepted


def is_low_rank_cheaper(form: ModalForm, n_dampers: int) -> bool:
    """Than the state matrix: always with up to √n dampers, and with more only once compiled."""
    if n_dampers**2 <= len(form.mass):
        return True
    m = form.n_modes
    limit = state_matrix_cost(2 * m + int(np.count_nonzero(form.damping[m:])))
    return is_worth_compiling(m, n_dampers) and low_rank_cost(m, n_dampers) < limit


def solve_low_rank(given: ModalForm) -> Eigenpairs:
    """All poles, with vectors in modal coordinates."""
    form = given.factored()
    if form is None:
        raise NotSolvedError("C is not Rayleigh damping plus a few dampers")
    n = len(form.mass)
    require_dense_solve(n, 12 + 6 * len(form.signs) ** 2 / n)
    form, repeats = _with_equal_repeats(form)
    coupling, rotations = _concentrated(form, repeats)
    is_coupled = _is_coupled(form, coupling)
    idle, coupled = np.flatnonzero(~is_coupled), np.flatnonzero(is_coupled)

    idle_roots = np.column_stack(scalar_roots(form.mass, form.damping, form.stiffness))[idle]
    is_kept = np.isfinite(idle_roots) & (idle_roots.imag >= 0)
    is_kept[form.stiffness[idle] == 0, 0] = False
    n_idle = int(is_kept.sum())
    poles = idle_roots[is_kept]
    if len(coupled):
        m, d, k = form.mass[coupled], form.damping[coupled], form.stiffness[coupled]
        secular = Secular(m, d, k, coupling[coupled], form.signs)
        roots = find_roots(secular, _extra_guesses(form), int(np.count_nonzero(k == 0)))
        roots = _upper_roots(roots)
        mixes = _resolve_clusters(secular, roots)
        poles = np.append(poles, roots.anchors + roots.offsets)
    vectors = np.zeros((n, len(poles)), dtype=complex)
    vectors[idle[np.nonzero(is_kept)[0]], np.arange(n_idle)] = 1.0
    for start in range(0, len(poles) - n_idle, _BLOCK):
        index = np.arange(start, min(start + _BLOCK, len(poles) - n_idle))
        columns = slice(n_idle + start, n_idle + start + _BLOCK)
        vectors[coupled, columns] = _vectors(secular, roots, index, mixes)
    for run, rotation in rotations:
        vectors[run] = times(rotation, vectors[run])
    free = form.undamped_rigid_motions
    if poles[np.argsort(np.abs(poles))[: free.shape[1]]].imag.any():
        raise NotSolvedError("a pole lies too near zero to be told from a rigid-body one")
    return with_rigid_poles(form, *snap_to_zero(poles, vectors, free))


def solve_from(form: ModalForm, earlier: Array) -> Eigenpairs:
    """The same in a few sweeps, from the poles of a nearby problem. The caller must check them."""
    if not len(earlier) or not len(form.signs):
        raise NotSolvedError("there is nothing to start from")
    secular = Secular(form.mass, form.damping, form.stiffness, form.coupling, form.signs)
    roots = _upper_roots(follow_roots(secular, earlier, _WARM_SWEEPS))
    vectors = _vectors(secular, roots, np.arange(len(roots.offsets)), {})
    return Eigenpairs(roots.anchors + roots.offsets, vectors)


def _with_equal_repeats(form: ModalForm) -> tuple[ModalForm, list[slice]]:
    """Close the gaps that rounding leaves in repeated modes: the iteration would stall in them."""
    stiffness, damping = form.stiffness.copy(), form.damping.copy()
    is_same = np.diff(form.mass) == 0
    for values in (stiffness, damping):
        is_same &= np.abs(np.diff(values)) <= _REPEATED * np.abs(values[1:])
    repeats = chains(is_same)
    for run in repeats:
        stiffness[run], damping[run] = stiffness[run.start], damping[run.start]
    return (replace(form, stiffness=stiffness, damping=damping) if repeats else form), repeats


def _concentrated(form: ModalForm, repeats: list[slice]) -> tuple[Array, list[tuple[slice, Array]]]:
    """Turn identical coordinates so that at most r of each group feel the dampers."""
    coupling, rotations = form.coupling.copy(), []
    norms = np.linalg.norm(coupling, axis=0) + np.finfo(float).tiny
    for run in repeats if coupling.size else ():
        rotation, singular, _ = np.linalg.svd(coupling[run] / norms)
        coupling[run] = rotation.T @ coupling[run]
        coupling[run][np.count_nonzero(singular > 16 * EPS * singular[0]) :] = 0.0
        rotations.append((run, rotation))
    return coupling, rotations


def _is_coupled(form: ModalForm, coupling: Array) -> Array:
    """Whether dropping a coordinate's coupling would change any pole or vector above rounding."""
    sizes = np.linalg.norm(coupling, axis=1)
    has_mass = form.mass > 0
    slow = np.abs(scalar_roots(form.mass, form.damping, form.stiffness)[0])
    slowest = slow[slow > 0].min(initial=np.inf)
    threshold = EPS * np.where(slow > 0, slow, slowest if np.isfinite(slowest) else 0.0)
    if not has_mass.all():
        # A massless coordinate has other units, so only a tiny share of each damper is dropped.
        return np.asarray((np.abs(coupling) > EPS**2 * np.abs(coupling).max(axis=0)).any(axis=1))
    return np.asarray(sizes * np.linalg.norm(coupling) > threshold)


def _extra_guesses(form: ModalForm) -> Array:
    """Dampers on massless DOFs add poles near those that they have with the masses held still."""
    lag = form.damping[form.n_modes :]
    if not len(lag):
        return np.zeros(0)
    touched_damping = massless_motions(form)[1]
    if lag.any():
        if len(touched_damping) != np.count_nonzero(lag):
            raise NotSolvedError("the dampers cancel the damping of a massless DOF")
        return np.zeros(0)
    return np.asarray(-1 / np.linalg.eigvalsh(touched_damping))


def _upper_roots(roots: Roots) -> Roots:
    """Put real roots on the axis, and keep the upper one of each conjugate pair."""
    points = roots.anchors + roots.offsets
    on_axis = np.abs(points.imag) <= CLUSTER * np.abs(roots.offsets)
    roots = roots.with_conjugates(roots.is_mirrored & (on_axis | (points.imag < 0)))
    points = roots.anchors + roots.offsets
    is_real = np.abs(points.imag) <= CLUSTER * np.abs(roots.offsets)
    free = np.flatnonzero(~roots.is_mirrored & ~is_real)
    for root in free:
        # A root that no other one mirrors is real, whatever noise its imaginary part holds.
        is_real[root] = np.abs(points[free] - points[root].conj()).min() >= abs(points[root].imag)
    if np.sign(points.imag[~is_real & ~roots.is_mirrored]).sum():
        raise NotSolvedError("its poles do not come in conjugate pairs")
    roots.offsets.imag[is_real] = -roots.anchors.imag[is_real]
    return roots.take(np.flatnonzero(is_real | (points.imag > 0)))


def _resolve_clusters(secular: Secular, roots: Roots) -> dict[int, Array]:
    """Sharpen multiple roots in place, and give each copy its own mix of damper forces."""
    mixes: dict[int, Array] = {}
    # Copies of a distant root may have come from different anchors, and must sort together.
    is_distant = np.abs(roots.offsets) > np.abs(roots.anchors)
    roots.offsets[is_distant] += roots.anchors[is_distant]
    roots.anchors[is_distant] = 0.0
    # A skew projection, so that neither equal real nor equal imaginary parts make false ties.
    order = np.lexsort(
        (roots.offsets.real + 0.7 * roots.offsets.imag, roots.anchors.real, roots.anchors.imag)
    )
    anchors, offsets = roots.anchors[order], roots.offsets[order]
    gaps = np.abs(np.diff(anchors) + np.diff(offsets))
    for run in chains(gaps <= 3 * CLUSTER * np.abs(offsets[1:])):
        members = order[run]
        anchor = anchors[run][:1]
        centre = (anchors[run] - anchor + offsets[run]).mean(keepdims=True)
        T, slope, _ = secular.evaluate(anchor, centre)
        is_real = (anchor + centre)[0].imag == 0
        matrices = (T[0].real, -slope[0].real) if is_real else (T[0], -slope[0])
        shifts, forces = scipy.linalg.eig(*matrices)
        nearest = np.argsort(np.abs(shifts))[: len(members)]
        if np.count_nonzero(np.abs(shifts) <= 30 * CLUSTER * abs(centre[0])) != len(members):
            raise NotSolvedError("a pole is defective")
        shifts, forces = shifts[nearest], forces[:, nearest]
        if is_real:
            shifts, forces = shifts.real, forces.real + forces.imag
        roots.anchors[members], roots.offsets[members] = anchor, centre + shifts
        mixes.update(zip(members.tolist(), forces.T, strict=True))
    return mixes


def _null_vectors(T: Array) -> Array:
    """The vector that each symmetric matrix of a stack resists least."""
    if T.shape[-1] > _SMALL_SVD:
        vectors: Array = np.random.default_rng(0).standard_normal((T.shape[-1], 1))
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            for _ in range(2):
                vectors = np.linalg.solve(T, vectors.conj())
                vectors /= np.abs(vectors).max(axis=1, keepdims=True)
            if np.isfinite(vectors).all():
                return vectors[:, :, 0]
    return np.asarray(np.linalg.svd(T)[2][:, -1].conj())


def _vectors(secular: Secular, roots: Roots, index: Array, mixes: dict[int, Array]) -> Array:
    """y = D⁻¹ b u, where the damper forces u are the null vector of T."""
    anchors, offsets = roots.anchors[index], roots.offsets[index]
    inverse, T, scale = secular.scaled_matrices(anchors, offsets)
    is_real = (anchors + offsets).imag == 0
    forces = np.empty(scale.shape, dtype=complex)
    forces[is_real] = _null_vectors(T[is_real].real)
    forces[~is_real] = _null_vectors(T[~is_real])
    forces *= scale
    for row, root in enumerate(index.tolist() if mixes else ()):
        forces[row] = mixes.get(root, forces[row])
    inverse *= times(secular.coupling, forces.T)
    inverse.imag[:, is_real] = 0.0
    inverse /= np.abs(inverse.view(float)).max(axis=0).reshape(-1, 2).max(axis=1)
    return inverse
