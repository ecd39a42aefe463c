"""The modes of a model over any parameter: Campbell diagrams and stability limits."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from dashpot._design.sweep.branches import follow_lowest, stops_for
from dashpot._design.sweep.curves import Followed
from dashpot._design.sweep.family import Family
from dashpot._design.sweep.result import ModeSweep
from dashpot._design.sweep.solvers.basis import SharedBasis
from dashpot._design.sweep.solvers.direct import DirectSolver
from dashpot._design.sweep.solvers.spectrum import Solver, shape_metric
from dashpot._design.sweep.stability import first_instability
from dashpot._design.sweep.tracking import Tracker
from dashpot._design.sweep.whirl import Orbits, orbits_of
from dashpot._linalg.arrays import EPS
from dashpot._linalg.eigenpairs import NotSolvedError
from dashpot._linalg.threads import threads_for_analysis, threads_for_search
from dashpot._messages import warn, warns_once
from dashpot._model.dofs import Dof
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System
from dashpot._modes.selection import checked_count
from dashpot._progress import progress

_ALL_MODES_UP_TO, _DEFAULT_COUNT = 60, 10  # DOFs; the modes of a larger model
_WHOLE_UP_TO = 100  # DOFs
_LONGEST_MOVE = 0.25
_RESOLUTION = 1e-7  # of the parameter


@warns_once()
def sweep_modes(
    make: Callable[[float], System],
    values: ArrayLike,
    *,
    count: int | None = None,
    whirl: tuple[Dof, Dof] | Iterable[tuple[Dof, Dof]] | None = None,
    name: str = "value",
) -> ModeSweep:
    """Follow the modes as a parameter changes, and find where the model turns unstable.

    Each mode keeps its row through crossings and veerings. M, C and K may all change, and need not
    be symmetric. A large model is reduced once, and checked on the full model at every value.

    Parameters
    ----------
    make : function
        Takes a value and returns the System there, always with the same DOFs. It is also called
        between the given values.
    values : array
        Rising values at which to give the modes. The two ends are enough for the stability limit
        and the crossings.
    count : int, optional
        How many of the lowest oscillating modes to give at every value. A mode that comes down
        among them adds a row. Default: all, or 10 above 60 DOFs.
    whirl : pair or list of pairs, optional
        The x and y DOFs of each station of a rotor that spins from x towards y.
    name : str, default "value"
        The parameter's name, for tables, plots and messages.

    Returns
    -------
    ModeSweep
        Poles, frequencies and damping as (mode, value), `unstable_from`, and `crossings()`.

    Examples
    --------
    >>> import numpy as np
    >>> import dashpot as dp
    >>> def rotor(speed):  # damping that turns with the shaft feeds the forward whirl
    ...     K = [[100, 0.2 * speed], [-0.2 * speed, 100]]
    ...     return dp.System(M=np.eye(2), C=0.6 * np.eye(2), K=K)
    >>> sweep = dp.sweep_modes(rotor, [0, 50], whirl=(0, 1))
    >>> round(sweep.unstable_from, 6), sweep.instability
    (30.0, 'flutter')
    >>> print(sweep.whirl[sweep.unstable_mode, -1])
    forward
    """
    count = checked_count(count)
    family = Family(make, values, name, "sweep_modes")
    full, n = full_model(family.first), family.first.n_dofs
    orbits = None if whirl is None else orbits_of(full, whirl, shape_metric(full).diagonal())
    count = count or (_DEFAULT_COUNT if len(family.dofs) > _ALL_MODES_UP_TO else None)
    with threads_for_analysis(n), threads_for_search(n):
        if count and n > max(_WHOLE_UP_TO, 8 * count):
            with suppress(NotSolvedError, np.linalg.LinAlgError):
                return _swept(family, SharedBasis(family, count), count, orbits)
        return _swept(family, DirectSolver(family, count), count, orbits)


def _swept(family: Family, solver: Solver, count: int | None, orbits: Orbits | None) -> ModeSweep:
    stops = stops_for(family.values)
    with progress("Sweep", len(stops) + 1) as advance:
        tracker = Tracker(
            solver,
            longest_move=_LONGEST_MOVE,
            is_shortest=partial(_is_shortest, stops[-1] - stops[0], np.diff(stops).min()),
        )
        followed = Followed(tracker, follow_lowest(tracker, stops, count, advance), stops, orbits)
        onset = first_instability(tracker, followed.branches)
        advance(1)
    for low, high in tracker.unresolved[:1]:
        warn(
            f"The poles change too erratically to be followed from {family.place(low)} to "
            f"{high:.10g}, so modes may have swapped rows there. Check that the model changes "
            f"smoothly with {family.name}."
        )
    curve, shape = followed.curve(followed.at(family.values)), (-1, len(family.values))
    spectra = tracker.solved.values()
    checked = min(one.checked for one in spectra)
    return ModeSweep(
        values=family.values,
        poles=curve.poles.reshape(shape),
        omega=curve.omega.reshape(shape),
        zeta=curve.zeta.reshape(shape),
        whirl=None if curve.whirl is None else curve.whirl.reshape(shape),
        unstable_from=onset.value if onset else None,
        instability=onset.kind if onset else None,
        unstable_omega=onset.omega if onset else None,
        unstable_mode=onset.row if onset else None,
        checked_omega=checked,
        name=family.name,
        dofs=family.dofs,
        method=solver.method,
        error_estimate=max(one.error for one in spectra),
        _followed=followed,
        _n_solved=len(spectra),
        _is_every_mode=checked == np.inf and (count is None or count >= len(family.dofs)),
    )


def _is_shortest(span: float, finest: float, a: float, b: float) -> bool:
    """Next to zero this goes by the finest gap between stops, since they may span many decades."""
    size = max(abs(a), abs(b))
    return abs(b - a) <= max(_RESOLUTION * min(size, span), 1e-11 * finest, 16 * EPS * size)
