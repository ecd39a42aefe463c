"""The names of a study's cases: SHA-256 digests of everything that their peaks depend on.

These bytes are part of the format of the study folder, and docs/studies.md lists them. Only given
numbers enter, in a fixed width and byte order, so no platform or library version changes a key.
"""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dashpot._linalg.arrays import Array, Matrix
from dashpot._model.damping.laws import Caughey, ModalDamping, Rayleigh
from dashpot._model.devices.labels import LAW_KEYS, law_name
from dashpot._model.devices.scope import has_nonlinear_devices
from dashpot._model.dofs import Influence
from dashpot._model.elements import (
    Element,
    ForceOnlyDamper,
    Mass,
    acts_on,
    direction_matrix,
    is_dashpot,
)
from dashpot._model.ground.motion import Motion
from dashpot._model.ground.record import Record
from dashpot._model.materials.fit import FittedProny
from dashpot._model.materials.inner import is_rational
from dashpot._model.materials.moduli import Fractional, LossFactor, Modulus, at_rest
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System, dof_table, origin_of, plain_damping
from dashpot._model.view import ReducedView
from dashpot._reduction.converge import linear_goal, may_reduce


def design_key(
    system: System, outputs: Matrix, influence: Array | None, *, has_drift: bool, tolerance: float
) -> str:
    """The digest of a system and of what is asked of it. `outputs` is (dof, output) weights."""
    asked = [*_matrix(outputs), _floats(() if influence is None else influence)]
    asked += [b"drift" if has_drift else b""]
    if storeys := origin_of(full_model(system)).storeys:
        asked += [b"storeys", _floats(storeys)]
    # Only where it has a say, so that a linear case is reused whatever it is.
    is_inexact = has_nonlinear_devices(system) or not is_rational(full_model(system))
    if is_inexact or (linear_goal(tolerance) and may_reduce(system)):
        asked += [b"tolerance", _floats(tolerance)]
    return _digest([*_system(system), *asked])


def record_key(motion: Motion) -> str:
    """The digest of a record's unit, step and values; or of several, and their directions."""
    if isinstance(motion, Record):
        return _digest([(motion.unit or "").encode(), _floats(motion.dt), _floats(motion.values)])
    records = (record_key(record).encode() for record in motion.records)
    return _digest(
        [b"components", *records, *(x for i in motion.influences for x in _direction(i))]
    )


def _direction(influence: Influence) -> list[bytes]:
    if isinstance(influence, str):
        return [b"axis", influence.encode()]
    if not isinstance(influence, Mapping):
        return [b"vector", _floats(influence)]
    dofs = (
        b"label " + dof.encode(errors="surrogatepass") if isinstance(dof, str) else _integers(dof)
        for dof in influence
    )
    return [b"weights", _floats(list(influence.values())), *dofs]


def case_key(design: str, record: str) -> str:
    """The name of the case of one design under one record."""
    return _digest([design.encode(), record.encode()])[:32]


def _digest(fields: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for field in fields:
        digest.update(struct.pack("<q", len(field)))
        digest.update(field)
    return digest.hexdigest()


def _floats(values: ArrayLike) -> bytes:
    return np.asarray(np.add(values, 0.0), dtype="<f8").tobytes()  # −0 becomes 0


def _integers(values: ArrayLike) -> bytes:
    return np.asarray(values, dtype="<i8").tobytes()


def _matrix(matrix: Matrix) -> list[bytes]:
    """The nonzero entries row by row, whether the storage is dense or sparse."""
    rows = sparse.csr_array(matrix, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return [*map(_integers, (rows.shape, rows.indptr, rows.indices)), _floats(rows.data)]


def _system(system: System) -> Iterator[bytes]:
    if isinstance(view := law_view(system), ReducedView):
        yield b"reduced"
        yield from _matrix(view.basis)
        if view.origin is not None:
            # A shortcut or an equivalent shares its basis and its full model with the original.
            yield b"changed"
            yield from _system(view.system)
        system = view.full
    for matrix in (system.M, system.K):
        yield from _matrix(matrix)
    plain = plain_damping(system)
    yield from _matrix(sparse.csr_array(system.M.shape) if plain is None else plain)
    yield from (label.encode(errors="surrogatepass") for label in system.dofs)
    yield system.length_unit.encode()
    yield _floats(system.precision or 0.0)
    yield from _damping(system)
    yield _integers(len(system.dampers))
    for damper in system.dampers:
        if is_dashpot(damper):
            kind = b"force only" if isinstance(damper, ForceOnlyDamper) else b"damper"
            yield from _element(kind, damper.c, damper, system)
        else:
            numbers = [getattr(damper, key, None) or 0.0 for key in LAW_KEYS]
            yield from _element(law_name(damper).encode(), numbers, damper, system)
    for material in system.materials:
        yield from (b"material", *_law(material.modulus), *_matrix(material.K))


def _law(law: Modulus) -> list[bytes]:
    if isinstance(law, LossFactor):
        return [b"loss factor", _floats([at_rest(law), law.eta])]
    if isinstance(law, Fractional):
        return [b"fractional", _floats([law.static, law.glassy, law.time, law.order])]
    # The ends of a table decide whether a case is refused.
    band = [law.frequency_hz[0], law.frequency_hz[-1]] if isinstance(law, FittedProny) else []
    return [b"prony", _floats(law.static), *map(_floats, (law.moduli, law.times, band))]


def _damping(system: System) -> Iterator[bytes]:
    damping = system.damping
    if isinstance(damping, Rayleigh):
        yield from (b"rayleigh", _floats([damping.alpha, damping.beta]))
        yield _integers(len(damping.exclude))
        for element in damping.exclude:
            if isinstance(element, Mass):
                yield from _element(b"mass", element.m, element, system)
            else:
                yield from _element(b"spring", element.k, element, system)
    elif isinstance(damping, Caughey):
        yield from (b"caughey", _floats(damping.coefficients))
    elif isinstance(damping, ModalDamping):
        yield from (b"modal", _floats(damping.zeta))
    elif isinstance(damping, Modulus):
        yield from _law(damping)
    else:
        yield b"none"


def _element(kind: bytes, numbers: ArrayLike, element: Element, system: System) -> list[bytes]:
    weights = direction_matrix([acts_on(element)], dof_table(system))
    return [kind, _floats(numbers), *_matrix(weights.T)]
