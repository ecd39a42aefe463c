"""Grow a basis by what its own harmonic response leaves out of balance.

No one series serves a stiffness that changes with frequency. So each round solves the projection on
some lines, turns their residual forces into deflections by the real factor of a stiffness like
theirs, and keeps the leading directions of those.
"""

from dataclasses import replace

import numpy as np
import scipy.linalg
from scipy import sparse

from dashpot._linalg.arrays import Array, Matrix, column_dots, times
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.factorising.factor import Solve
from dashpot._linalg.pencil import LowRank, quadratic
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._linalg.threads import one_openblas_thread
from dashpot._model.materials.moduli import at_rest
from dashpot._model.system import System, analysis, materials_of

Band = tuple[float, float]  # rad/s

_LINES = 10  # in a round, at least
_OFF_AXIS = 0.01  # keeps a line off the undamped poles
_REACH = np.log(3.0)  # a factor serves moduli that differ from its own by up to this
_MOST_FACTORS, _FACTOR_ENTRIES = 6, 8e6  # and of K, for all of them together
_VECTORS_PER_MODE = 3
_DECADES = 6  # of lines, below the top of the band
_EXACT = 1e-13  # share of a motion


class Residuals:
    """Grows `space` for the response to `loads` over a band.

    Without one, the lines reach as high as the basis can follow, and the large motions count most.
    """

    def __init__(self, system: System, space: Subspace, loads: Array, band: Band | None) -> None:
        self._space, self._band, self._loads = space, band, loads
        self._laws = [one.modulus for one in materials_of(system)]
        terms = analysis(system).explicit.materials
        terms = tuple(replace(term, K=sparse.csr_array(term.K)) for term in terms)
        self._pencil = replace(space.pencil, materials=terms)
        self._parts = [np.zeros((0, 0)) for _ in terms]  # VᵀK_kV
        self._factors: dict[float, Solve] = {}
        self._rng = np.random.default_rng(0)
        self._top = band[1] if band else float(np.sqrt(space.shifted.typical))
        self._is_scaled = False

    def grow(self, count: int, goal: float = _EXACT) -> None:
        """Add `count` vectors, or fewer if the lines' errors in energy fall below `goal`."""
        space, size = self._space, self._space.size + count
        with one_openblas_thread():
            while (before := space.size) < size and self._loads.size:
                n_lines = max(_LINES, space.size // 10)
                space.include(self._corrections(n_lines, goal)[:, : min(n_lines, size - before)])
                if space.size == before:
                    break

    def keep_to(self, band: Band) -> None:
        """Take the lines from this band."""
        self._band, self._top = band, band[1]

    def frequency(self, index: int) -> float:
        """Rad/s of one of the basis's undamped modes, with the moduli at that frequency."""
        omega = self._top
        for _ in range(8):
            rates = self._rates(omega)
            omega = float(rates[min(index, len(rates) - 1)]) or omega
        return omega

    def _stiffening(self, omega: Array | float) -> list[Array]:
        """What the size of each modulus adds to its value at rest."""
        return [np.abs(law(1j * omega)) - at_rest(law) for law in self._laws]

    def _projected_parts(self) -> list[Array]:
        space, old = self._space, len(self._parts[0])
        if old < space.size:
            new = space.expanded(np.eye(space.size)[:, old:])
            for at, term in enumerate(self._pencil.materials):
                part = self._parts[at] = np.pad(self._parts[at], (0, space.size - old))
                part[:, old:] = space.projected(term.K @ new)
                part[old:] = part[:, old:].T.copy()
        return self._parts

    def _rates(self, omega: float) -> Array:
        """The basis's finite frequencies, rising, with the moduli at this one."""
        space, parts = (
            self._space,
            zip(self._stiffening(omega), self._projected_parts(), strict=True),
        )
        K, M = sum((g * part for g, part in parts), space.K), space.M
        shift = (10 * space.shift) ** 2
        try:
            inverses = scipy.linalg.eigvalsh(M + M.T, K + K.T + shift * (M + M.T))
        except np.linalg.LinAlgError:
            inverses = np.abs(scipy.linalg.eigvals(M, K + shift * M))
        inverses = inverses[np.isfinite(inverses)]
        inverses = inverses[inverses > 1e-15 * inverses.max(initial=0.0)]
        squares = np.sort(1 / inverses - shift) if len(inverses) else np.array([omega**2])
        return np.asarray(np.sqrt(squares * (squares > space.shift**2)))

    def _lines(self, count: int) -> tuple[Array, float]:
        """Falling rad/s, new in each round; and the frequency below which one factor serves."""
        rates, shift = self._rates(self._top), self._space.shift
        flexible = rates[rates > 0] if rates.any() else np.array([self._top])
        for _ in range(0 if self._band else 1 if self._factors else 4):
            self._top = float(flexible[len(flexible) // _VECTORS_PER_MODE])
            if not self._factors and (rates := self._rates(self._top)).any():
                flexible = rates[rates > 0]
        low = max(self._band[0] if self._band else 0.0, self._top / 10**_DECADES)
        # Slower than this, the rounding of K outweighs a free body's inertia.
        low = min(low if rates.all() else max(low, 10 * shift), self._top)
        half = count // 2
        even, by_ratio = ((np.arange(n) + self._rng.random(n)) / n for n in (count - half, half))
        even[-1] = 1.0
        lines = np.append(
            low + (self._top - low) * even, self._top * (low / self._top) ** by_ratio**2
        )
        return np.sort(lines)[::-1], min(flexible[0] / 3, self._top)

    def _stiffness(self, omega: float) -> Matrix:
        """A real, definite matrix that deflects as Q(iω) does, but for the modes near ω."""
        matrix = self._space.pencil.at(max(omega / 3, self._space.shift))
        parts = zip(self._stiffening(omega), self._pencil.materials, strict=True)
        return sum((float(g) * term.K for g, term in parts), matrix)

    def _distance(self, omega: float, others: Array) -> Array:
        ratios = [
            np.abs(law(1j * others) / law(1j * omega)) for law in self._laws if law(1j * omega)
        ]
        return np.asarray(np.abs(np.log([*ratios, (others / omega) ** 0.4])).max(axis=0))

    def _nearest_factor(self, omega: float, lowest: float) -> float:
        """The frequency of the factor for a line. A new one serves the lines below it too."""
        omega, known = max(omega, lowest), np.array([*self._factors])
        if len(known):
            distances = self._distance(omega, known)
            most = min(_MOST_FACTORS, _FACTOR_ENTRIES / max(self._pencil.K.nnz, 1))
            if distances.min() <= _REACH or len(known) >= most:
                return float(known[distances.argmin()])
        trials = np.geomspace(omega, max(lowest, omega / 10), 12)
        own = float(trials[self._distance(omega, trials) <= 0.9 * _REACH][-1])
        self._space.shifted.make_room()
        factor = factorise(self._stiffness(own), is_symmetric=self._pencil.is_symmetric)
        self._factors[own] = factor.solve
        return own

    def _motions(self, s: Array, loads: Array) -> Array:
        """The projection's response to one load on each line."""
        space, pencil = self._space, self._pencil
        dampers = LowRank(space.projected(pencil.dampers.directions), pencil.dampers.coefficients)
        C = pencil.alpha * space.M + pencil.beta * space.K + dampers.matrix()
        C = C if space.plain is None else C + space.plain
        parts, found = list(zip(pencil.materials, self._projected_parts(), strict=True)), []
        for line, load in zip(s, space.projected(loads).T, strict=True):
            viscous = quadratic(line, space.M, C, space.K)
            matrix = sum((term.excess(line) * part for term, part in parts), viscous)
            found.append(np.linalg.solve(matrix, load))
        return space.expanded(np.column_stack(found))

    def _corrections(self, n_lines: int, goal: float) -> Array:
        """The deflections that the basis lacks, the most needed first."""
        omega, lowest = self._lines(n_lines)
        nearest = np.array([self._nearest_factor(line, lowest) for line in omega])
        if not self._is_scaled:
            work = column_dots(self._loads, self._factors[nearest[-1]](self._loads))
            self._loads, self._is_scaled = self._loads / np.sqrt(np.abs(work) + 1e-300), True
        mixes = self._rng.standard_normal((self._loads.shape[1], n_lines))
        s, loads = (1j + _OFF_AXIS) * omega, self._loads @ (mixes / np.linalg.norm(mixes, axis=0))
        motions = self._motions(s, loads)
        missed = loads - self._pencil.apply(s, motions)
        found = np.empty_like(missed)
        for own in np.unique(nearest):
            parts = np.ascontiguousarray(missed[:, nearest == own]).view(float)
            found[:, nearest == own] = np.ascontiguousarray(self._factors[own](parts)).view(complex)
        errors = np.abs(column_dots(found.conj(), missed))
        if self._band:
            errors /= np.abs(column_dots(motions.conj(), self._resisted(omega, motions))) + 1e-300
        # One norm compares the directions, and each line's own gives its weight.
        forces = self._resisted(float(np.median(omega)), found)
        weights = np.sqrt(errors / (np.abs(column_dots(found.conj(), forces)) + 1e-300))
        found, forces = (np.ascontiguousarray(x * weights).view(float) for x in (found, forces))
        values, mixes = np.linalg.eigh(found.T @ forces)
        return np.asarray(found @ mixes[:, values > max(goal**2, 1e-14 * values[-1])][:, ::-1])

    def _resisted(self, omega: Array | float, motions: Array) -> Array:
        """Forces whose work on the motions is their kinetic and strain energy."""
        pencil = self._pencil
        forces = omega**2 * times(pencil.M, motions) + times(pencil.K, motions)
        parts = zip(self._stiffening(omega), pencil.materials, strict=True)
        return sum((g * times(term.K, motions) for g, term in parts), forces)
