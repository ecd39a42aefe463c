"""The terms of a model with Prony series, from its first-order form in units of energy.

Relaxation times span many decades, and in one matrix C the slow terms would round the fast away.
Here each inner node obeys ζ' = Gᵀ y' − ζ / τ and loads the structure with G ζ.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
from scipy import sparse

from dashpot._linalg.arrays import EPS, Array, dense, times, unit_diagonal_scale
from dashpot._linalg.dense.modal_form import ModalForm, massless_motions
from dashpot._linalg.eigenpairs import NotSolvedError
from dashpot._linalg.pencil import quadratic
from dashpot._model.materials.inner import RelaxedSystem
from dashpot._model.system import analysis
from dashpot._response.realization.terms import Terms

_SPLIT = 1e-10  # of each rate: the vectors of poles that are equal to rounding may be parallel
_RESOLVED = 1e-5  # of the fastest pole: slower ones are solved for again, on their own
_DRIFTING = 1e3  # how far a pole's rigid displacement may cancel before it joins a block


@dataclass(frozen=True)
class Relaxing:
    """x' = A x + B f and y = X x + static · f, in the coordinates of `form`.

    A rigid mode's displacement drives nothing, so it is no part of x.
    """

    form: ModalForm  # the structure's coordinates, and then the nodes'
    structure: ModalForm
    G: Array
    times: Array
    A: Array
    B: Array
    X: Array
    static: Array
    opening: Array  # x from [y; y']

    @property
    def has_massless_motion(self) -> bool:
        """Whether the structure itself has one."""
        return not self.structure.mass.all()

    def terms(self) -> tuple[Terms, Array]:
        """The poles' terms, and the matrix that gives their states from [y; y']."""
        form, size = self.structure, len(self.X)
        poles, right, left = _decomposed(self.A)
        flexible = np.flatnonzero(form.mass * form.stiffness)
        rigid, first = np.flatnonzero(form.stiffness == 0), len(flexible)
        shapes, speeds = _product(self.X, right), right[first : first + form.n_modes]
        # Displacement and velocity each hold the vector; the larger holds it more exactly.
        is_fast = np.abs(poles) ** 2 > np.abs(form.stiffness[flexible, None])
        divisors = np.where(poles == 0, 1.0, poles)
        shapes[flexible] = np.where(is_fast, speeds[flexible] / divisors, shapes[flexible])
        rows = np.vstack([_product(part.T, left.T) for part in (self.B, self.opening)]).T
        if not len(rigid):
            return Terms(poles, (), shapes, rows[:, :size]), rows[:, size:]
        rate, speeds = self.rates[0], speeds[rigid]
        is_apart = _DRIFTING * np.abs(poles) >= rate * np.abs(speeds).max(axis=0)
        is_apart &= poles != 0
        shapes[rigid] = speeds / divisors * is_apart
        own = -(shapes[rigid] @ rows).real
        own[np.arange(len(rigid)), size + rigid] += 1.0
        block = np.diag(np.append(np.zeros(len(rigid)), poles[~is_apart]))
        block[: len(rigid), len(rigid) :] = speeds[:, ~is_apart]
        rows = np.vstack([rows[is_apart], own, rows[~is_apart]])
        shapes = np.hstack([shapes[:, is_apart], np.eye(size)[:, rigid], shapes[:, ~is_apart]])
        return Terms(poles[is_apart], (block,), shapes, rows[:, :size]), rows[:, size:]

    @property
    def rates(self) -> Array:
        """Rad/s: three, from far below the modes to amid them, with the materials locked."""
        form = self.structure
        squares = (np.abs(form.stiffness) + (self.G**2).sum(axis=1))[: form.n_modes]
        if not len(roots := np.sqrt(squares[squares > EPS * squares.max(initial=0.0)])):
            roots = 1 / self.times
        return np.array([roots.min(), roots.min() / 100, np.median(roots)])

    def direct(self, s: complex, loads: Array) -> Array:
        """The structure's motion under loads on it, with each material's modulus at s."""
        form, z = self.structure, s * self.times
        matrix = quadratic(s, np.diag(form.mass), form.D, np.diag(form.stiffness))
        matrix += times(self.G, (z / (1 + z))[:, None] * self.G.T)
        scale = unit_diagonal_scale(matrix.diagonal())[:, None]
        return np.asarray(scale * np.linalg.solve(scale * matrix * scale.T, scale * loads))


def relaxing(system: RelaxedSystem) -> Relaxing:
    """Raises NotSolvedError unless the structure has undamped modes at its static moduli."""
    if system.elastic is None or (form := analysis(system.elastic).modal_form) is None:
        raise NotSolvedError("the structure has no modal form")
    touched, touched_damping, still = massless_motions(form)
    strokes, moduli, lags = system.terms
    G = np.asarray(strokes.T @ form.basis).T * np.sqrt(moduli)
    n, m, count = len(G), form.n_modes, len(lags)
    flexible = np.flatnonzero(form.stiffness[:m])
    omega = np.sqrt(np.abs(form.stiffness[flexible]))
    # Rows of weights on [x; f], with x = [ω y; y'; damped massless motions; ζ − G_sᵀ y_s].
    ends = np.cumsum([len(flexible), m, touched.shape[1], count])
    rows = sparse.eye_array(ends[-1] + n, format="csr")
    strains, v, lagging, nodes, f = (
        dense(rows[a:b]) for a, b in zip([0, *ends], [*ends, None], strict=True)
    )
    G_s, y, rate = still.T @ G[m:], np.zeros_like(f), np.zeros_like(f)
    if len(G_s):
        nodes = np.linalg.solve(np.eye(count) + G_s.T @ G_s, nodes + G_s.T @ (still.T @ f[m:]))
    y[flexible], rate[:m] = strains / omega[:, None], v
    unbalanced = f - G @ nodes
    y[m:] = touched @ lagging + still @ (still.T @ unbalanced[m:])
    unbalanced -= form.stiffness[:, None] * y + form.D[:, :m] @ v
    creep = np.linalg.solve(touched_damping, touched.T @ unbalanced[m:])
    rate[m:] = touched @ creep
    split = 1 + _SPLIT * np.linspace(-1, 1, count)
    slopes = np.vstack(
        [
            omega[:, None] * v[flexible],
            unbalanced[:m] - form.D[:m, m:] @ rate[m:],
            creep,
            G.T @ rate - nodes * (split / lags)[:, None],
        ]
    )
    motion, size = np.vstack([y, nodes]), n + count
    opening = np.zeros((ends[-1], 2 * size))
    opening[np.arange(len(flexible)), flexible] = omega
    opening[ends[0] : ends[1], size : size + m] = np.eye(m)
    opening[ends[1] : ends[2], m:n] = touched.T
    opening[ends[2] :, m:size] = np.hstack([-G_s.T @ still.T, np.eye(count)])
    (A, B), (X, static) = (np.hsplit(part, ends[-1:]) for part in (slopes, motion))
    B, static = (np.pad(part, ((0, 0), (0, count))) for part in (B, static))  # no node is loaded
    return Relaxing(_with_nodes(system, form, G), form, G, lags, A, B, X, static, opening)


def _with_nodes(system: RelaxedSystem, form: ModalForm, G: Array) -> ModalForm:
    _, moduli, lags = system.terms
    more = (0, len(lags))
    dashpots = np.vstack([G, -np.eye(len(lags))]) * np.sqrt(lags)
    return replace(
        form,
        pencil=analysis(system).explicit,
        basis=scipy.linalg.block_diag(form.basis, np.diag(moduli**-0.5)),
        mass=np.pad(form.mass, more),
        stiffness=np.pad(form.stiffness, more, constant_values=1.0),
        damping=np.pad(form.damping, more),
        coupling=np.hstack([np.pad(form.coupling, (more, (0, 0))), dashpots]),
        signs=np.pad(form.signs, more, constant_values=1.0),
        rest=None if form.rest is None else np.pad(form.rest, more),
    )


def _product(matrix: Array, vectors: Array) -> Array:
    """Where every DOF has mass, these matrices only pick rows."""
    is_sparse = np.count_nonzero(matrix) < matrix.size / 50
    return times(sparse.csr_array(matrix) if is_sparse else matrix, vectors)


def _decomposed(A: Array) -> tuple[Array, Array, Array]:
    """The upper poles and their vectors, with A = Re(right · diag(poles) · left).

    The eigensolver resolves a pole only to the rounding of the fastest.
    """
    values, vectors = np.linalg.eig(A)
    poles, right = values[values.imag >= 0] + 0j, vectors[:, values.imag >= 0] + 0j
    count, is_upper, sizes = len(poles), poles.imag > 0, np.abs(poles)
    square = np.hstack([right.real, right[:, is_upper].imag])
    inverse = np.linalg.inv(square)
    left = inverse[:count] + 0j
    left[is_upper] -= 1j * inverse[count:]
    ranked = np.sort(sizes)
    cuts = np.flatnonzero(ranked[:-1] < 100 * _RESOLVED * ranked[-1])
    if not ((sizes > 0) & (sizes < _RESOLVED * ranked[-1])).any():
        return poles, right, left
    # The widest gap near that limit keeps the two sets of vectors best apart.
    is_slow = sizes <= ranked[np.diff(np.log(ranked.clip(_RESOLVED * ranked[-1])))[cuts].argmax()]
    own = np.append(is_slow, is_slow[is_upper])
    slow, shapes, rows = _decomposed(inverse[own] @ (A @ square[:, own]))
    return (
        np.append(slow, poles[~is_slow]),
        np.hstack([times(square[:, own], shapes), right[:, ~is_slow]]),
        np.vstack([times(inverse[own].T, rows.T).T, left[~is_slow]]),
    )
