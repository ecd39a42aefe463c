"""Q(s)⁻¹ term by term: residues of sound poles, and small blocks for the others."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from dashpot._linalg.arrays import Array, column_dots, dense, times, unit_diagonal_scale
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.eigenpairs import Eigenpairs, NotSolvedError
from dashpot._linalg.pencil import quadratic
from dashpot._response.realization.frame import Frame

_REPEATED = 1e-4  # relative gap below which computed vectors are not biorthogonal enough
_NEARLY_CRITICAL = 1e-4  # |ζ² − 1|
_SLOW = 1e-3  # share of the next modulus below which a pole belongs with the rigid motions
_BLOCK_NOISE = 1e-12


@dataclass(frozen=True)
class Terms:
    """Re(right · (s − J)⁻¹ · left), where J is diag(poles) and then the blocks."""

    poles: Array
    blocks: tuple[Array, ...]
    right: Array
    left: Array


def uncoupled_terms(form: ModalForm) -> Terms:
    """Closed forms, where the modal damping matrix is diagonal."""
    d = form.D.diagonal()
    if (np.abs(form.D - np.diag(d)) > 1e-14 * np.sqrt(np.abs(np.outer(d, d)))).any():
        raise NotSolvedError("the damping couples the modes")
    k, has_mass = form.stiffness, form.mass > 0
    discriminant = d * d / 4 - k
    is_block = has_mass & ((k == 0) | (np.abs(discriminant) < _NEARLY_CRITICAL * np.abs(k)))
    under = np.flatnonzero(has_mass & ~is_block & (discriminant < 0))
    over = np.flatnonzero(has_mass & ~is_block & (discriminant > 0))
    lagging, paired = np.flatnonzero(~has_mass & (d != 0)), np.flatnonzero(is_block)
    root = np.sqrt(np.abs(discriminant))
    signed = np.copysign(root[over], d[over])
    fast = -d[over] / 2 - signed
    poles = [-d[under] / 2 + 1j * root[under], fast, k[over] / fast, -k[lagging] / d[lagging]]
    rate = np.where(k[paired] == 0, 1.0, np.sqrt(np.abs(k[paired])))
    blocks = [[[0, w], [-k[i] / w, -d[i]]] for i, w in zip(paired, rate, strict=True)]
    gains = [-1j / root[under], -0.5 / signed, 0.5 / signed, 1 / d[lagging]]
    gains.append(np.outer(1 / rate, [0, 1]).ravel())
    modes = np.concatenate([under, over, over, lagging, np.repeat(paired, 2)])
    states = np.arange(len(modes))
    right = np.zeros((len(k), len(modes)), complex)
    left = np.zeros((len(modes), len(k)), complex)
    right[modes, states] = 1.0
    right[:, len(modes) - 2 * len(paired) + 1 :: 2] = 0.0
    left[states, modes] = np.concatenate(gains)
    return Terms(np.concatenate(poles), tuple(np.array(b, complex) for b in blocks), right, left)


def companion_terms(frame: Frame, rate: float) -> Terms:
    """One block for the whole system, with the state [y; y' / rate]. M must be regular."""
    n = len(frame.C)
    inverse = np.linalg.inv(dense(frame.M))
    block = rate * np.eye(2 * n, k=n, dtype=complex)
    block[n:] = -inverse @ np.hstack([dense(frame.K) / rate, frame.C])
    left = np.vstack([np.zeros((n, n)), inverse / rate]).astype(complex)
    return Terms(np.zeros(0, complex), (block,), np.eye(n, 2 * n, dtype=complex), left)


def inverted_terms(frame: Frame, right: Eigenpairs, worst: float) -> Terms:
    """Residues from the inverse of all the vectors [x; s x]. M must be regular.

    Left vectors that are solved for apart match the right ones less well, and cost more.
    """
    s, x = right.poles, right.vectors
    states, is_upper = np.vstack([x, x * s]), s.imag > 0
    square = np.hstack([states.real, states[:, is_upper].imag])
    masses = 1 / unit_diagonal_scale(frame.M.diagonal())
    scale = np.append(masses, masses / np.sqrt(np.abs(s).min() * np.abs(s).max()))[:, None]
    forces = np.vstack([np.zeros_like(frame.C), np.linalg.inv(dense(frame.M))])
    parts = np.linalg.solve(scale * square, scale * forces)
    rows = parts[: len(s)].astype(complex)
    rows[is_upper] -= 1j * parts[len(s) :]
    # By norms, since a one-way coupling puts a pole's left and right vectors on different DOFs.
    reach = (2 * np.abs(s * times(frame.M, x)) + np.abs(times(frame.C, x))) / masses[:, None]
    if not (np.linalg.norm(rows * masses, axis=1) * np.linalg.norm(reach, axis=0)).max() < worst:
        raise NotSolvedError("a pole is nearly defective")
    return Terms(s, (), x, rows)


def refined_pairs(frame: Frame, terms: Terms) -> Eigenpairs:
    """One Newton step on every pair, with the terms as the inverse of Q.

    On a fine mesh the slow poles of a companion matrix carry the rounding of the fast ones.
    """
    s, x = terms.poles, terms.right
    residuals = quadratic(s, *(times(matrix, x) for matrix in (frame.M, frame.C, frame.K)))
    poles, vectors = s.copy(), x.copy()
    for others, shapes, rows in ((s, x, terms.left), (s.conj(), x.conj(), terms.left.conj())):
        pulls, gaps = rows @ residuals / 2, s - others[:, None]
        poles -= np.where(gaps.diagonal() == 0, pulls.diagonal(), 0)
        is_apart = np.abs(gaps) > 1e3 * np.abs(pulls)
        vectors -= shapes @ np.divide(pulls, gaps, out=np.zeros_like(pulls), where=is_apart)
    is_real = s.imag == 0
    poles[is_real], vectors[:, is_real] = poles[is_real].real, vectors[:, is_real].real
    return Eigenpairs(poles, vectors)


def pole_terms(frame: Frame, right: Eigenpairs, left: Eigenpairs, worst: float) -> Terms:
    """Residues x wᵀ / (wᵀ Q'(s) x), and blocks where that divisor cancels by over `worst`."""
    poles = right.poles
    rows, is_sound = _residue_rows(frame, right, left, worst)
    clusters = _clusters(poles, ~is_sound)
    is_alone = np.ones(len(poles), bool)
    for cluster in clusters:
        is_alone[cluster.members[cluster.members < len(poles)]] = False
    rows *= np.where(poles.imag > 0, 2, 1)[:, None]
    parts = [_contour_block(frame, cluster) for cluster in clusters]
    return Terms(
        poles[is_alone],
        tuple(block for _, block, _ in parts),
        np.hstack([right.vectors[:, is_alone], *(part[0] for part in parts)]),
        np.vstack([rows[is_alone], *(part[2] for part in parts)]),
    )


def _residue_rows(
    frame: Frame, right: Eigenpairs, left: Eigenpairs, worst: float
) -> tuple[Array, Array]:
    s, x = right.poles, right.vectors
    divisor = np.where(s == 0, 1, s)
    inertia, elastic = times(frame.M, x), times(frame.K, x)
    viscous = frame.viscous(x)
    # C x cancels in a locked damper; the equation of motion then gives it more exactly.
    sizes = np.abs(x) ** 2
    is_locked = np.abs(frame.C.diagonal()) @ sizes > 100 * (
        np.abs(s) * (np.abs(frame.M.diagonal()) @ sizes)
        + np.abs(frame.K.diagonal()) @ sizes / np.abs(divisor)
    )
    viscous[:, is_locked] = -(inertia * s + elastic / divisor)[:, is_locked]
    slope = 2 * s * inertia + viscous
    reach = 2 * np.abs(s * inertia) + np.abs(viscous)

    n_groups, group = csgraph.connected_components(
        np.abs(s[:, None] - s) <= _REPEATED * np.abs(s), directed=False
    )
    left_group = group
    if left is not right and len(s):
        left_group = group[np.abs(left.poles[:, None] - s).argmin(axis=1)]
    counts = np.bincount(group, minlength=n_groups)
    is_matched = counts == np.bincount(left_group, minlength=n_groups)
    partner = np.zeros(n_groups, int)
    partner[left_group] = np.arange(len(left_group))
    w = left.vectors[:, partner[group]]
    gram = column_dots(w, slope)
    is_sound = worst * np.abs(gram) > column_dots(np.abs(w), reach)
    is_sound &= (is_matched & (counts == 1))[group]
    rows = (w / np.where(is_sound, gram, 1)).T
    for index in np.flatnonzero(is_matched & (counts > 1)):
        own, others = np.flatnonzero(group == index), np.flatnonzero(left_group == index)
        if len(set(s[own].imag == 0)) > 1 or _are_parallel(frame, s[own], x[:, own], worst):
            continue
        w = left.vectors[:, others]
        gaps = left.poles[others, None] - s[own]
        gram = w.T @ slope[:, own] + gaps * (w.T @ inertia[:, own])
        size = np.abs(w).T @ reach[:, own]
        if not (size.any(axis=0).all() and size.any(axis=1).all()):
            continue
        by_row = 1 / size.max(axis=1)[:, None]
        by_column = 1 / (size * by_row).max(axis=0)
        gram *= by_row * by_column
        if worst * np.linalg.svd(gram, compute_uv=False)[-1] > 1:
            rows[own] = by_column[:, None] * np.linalg.solve(gram, by_row * w.T)
            is_sound[own] = True
    return rows, is_sound & (s != 0)


def _are_parallel(frame: Frame, s: Array, x: Array, worst: float) -> bool:
    """Whether close poles nearly share a vector, as under a one-way coupling."""
    diagonals = (np.abs(matrix.diagonal()) for matrix in (frame.M, frame.C, frame.K))
    scaled = x * np.sqrt(quadratic(abs(s[0]), *diagonals))[:, None]
    sizes = np.linalg.norm(scaled, axis=0)
    return not sizes.all() or bool(np.linalg.cond(scaled / sizes) > 10 * worst)


@dataclass(frozen=True)
class _Cluster:
    members: Array  # positions among the poles, which the conjugates follow
    n_zero: int
    centre: complex
    inner: float  # distance from the centre to the farthest member
    outer: float  # and to the nearest other pole


def _clusters(upper: Array, is_ill_conditioned: Array) -> list[_Cluster]:
    """Discs that hold every ill-conditioned pole, each well clear of all poles outside it."""
    poles = np.append(upper, upper[upper.imag > 0].conj())
    clusters: list[_Cluster] = []
    for seed in sorted(np.flatnonzero(is_ill_conditioned), key=lambda index: abs(poles[index])):
        if not any(seed in cluster.members for cluster in clusters):
            new = _grown(poles, poles[seed], clusters)
            clusters = [old for old in clusters if old.members[0] not in new.members] + [new]
    return clusters


def _grown(poles: Array, seed: complex, earlier: list[_Cluster]) -> _Cluster:
    distances = np.abs(poles - seed)
    order = np.argsort(distances, kind="stable")
    ranked = np.append(distances[order], np.inf)
    least = int(np.count_nonzero(distances == 0))
    if seed == 0:
        # A barely damped rigid motion has two poles whose residues cancel.
        counts = range(least, min(2 * least + 1, len(poles)))
        least = max((k for k in counts if ranked[k - 1] < _SLOW * ranked[k]), default=least)
    elif ranked[1] < abs(seed):
        least = max(least, 2)
    for count in range(least, len(poles) + 1):
        members = order[:count]
        inside = poles[members]
        centre = complex(inside.mean())
        if (inside.imag <= 0).any():
            centre = complex(centre.real if inside.all() else 0.0)
        inner = float(np.abs(inside - centre).max())
        outer = float(np.abs(poles[order[count:]] - centre).min(initial=np.inf))
        shares = [np.isin(old.members, members).mean() for old in earlier]
        if outer > 3 * inner and all(share in (0, 1) for share in shares):
            break
    if centre or outer == np.inf:
        outer = min(outer, max(4 * abs(centre), 9 * inner) or 4.0)
    return _Cluster(members, int(np.count_nonzero(inside == 0)), centre, inner, outer)


def _contour_block(frame: Frame, cluster: _Cluster) -> tuple[Array, Array, Array]:
    """X, J and Y from the moments ∮ uᵖ Q(s)⁻¹ ds / 2πi = X Uᵖ Y, with s = centre + radius · u."""
    k, centre = len(cluster.members), cluster.centre
    radius = max(cluster.outer / 4, float(np.sqrt(cluster.inner * cluster.outer)))
    n_points = 2 * int(19 / np.log(cluster.outer / radius) + 3)
    is_real = centre.imag == 0
    rows, columns = scale = frame.scale(abs(centre) + radius)
    n = len(rows)
    probes = np.linalg.qr(np.random.default_rng(0).standard_normal((n, min(n, k + 4))))[0]
    moments = np.zeros((2, 4, *probes.shape), complex)
    angles = 2 * np.pi * (np.arange(n_points // 2 if is_real else n_points) + 0.5) / n_points
    for u in np.exp(1j * angles):
        solve = frame.solver(centre + radius * u, scale)
        right = solve(probes / rows[:, None], False) / columns[:, None]
        left = solve(probes / columns[:, None], True) / rows[:, None]
        weights = radius / n_points * u ** np.arange(1, 5)
        moments += weights[:, None, None] * np.array([right, left])[:, None]
    if not np.isfinite(moments).all():
        raise NotSolvedError("Q(s) is singular between its poles")
    A, B = 2 * moments.real if is_real else moments
    U, singular, V = np.linalg.svd(np.block([[A[0], A[1]], [A[1], A[2]]]), full_matrices=False)
    U, shifted = U[:, :k], np.block([[A[1], A[2]], [A[2], A[3]]])
    J = U.conj().T @ shifted @ V[:k].conj().T / singular[:k]
    X, J = _with_exact_zeros(U[:n], J, cluster.n_zero)
    sampled_rows = probes.T @ X
    Y = np.linalg.lstsq(
        np.vstack([sampled_rows, sampled_rows @ J]), np.vstack([B[0].T, B[1].T]), rcond=None
    )[0]
    return columns[:, None] * X, centre * np.eye(k) + radius * J, (1 if is_real else 2) * Y * rows


def _with_exact_zeros(X: Array, J: Array, n_zero: int) -> tuple[Array, Array]:
    """Rotate J to a staircase. Rounding would split its zero poles, or join their Jordan chains."""
    done, noise = 0, _BLOCK_NOISE * np.abs(J).max()
    while done < n_zero:
        _, singular, right = np.linalg.svd(J[done:, done:])
        rotation = np.eye(len(J))
        rotation[done:, done:] = right[::-1].T
        J, X = rotation.T @ J @ rotation, X @ rotation
        stop = min(done + max(1, int(np.count_nonzero(singular <= noise))), n_zero)
        J[done:, done:stop] = 0.0
        done = stop
    return X, J
