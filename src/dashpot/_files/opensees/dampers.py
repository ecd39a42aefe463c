"""The dampers among the materials. No tangent holds their exponents or their braces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dashpot._errors import ModelError
from dashpot._files.opensees.nodes import Nodes
from dashpot._files.opensees.parts import Part, Parts
from dashpot._linalg.arrays import Array

_TRUSSES = ("Truss", "CorotTruss")
_LINKS = ("ZeroLength", "TwoNodeLink")
_DIRECTIONS = ("P", "Vy", "Vz", "T", "My", "Mz")
_TELLS_OF_DAMP = re.compile(r"Beam|ZeroLength")  # a solid crashes OpenSees if it is asked


@dataclass(frozen=True)
class Found:
    """One damper, on the rows of the unconstrained nodes."""

    name: str
    weights: dict[int, float]
    c: float
    exponent: float
    brace_stiffness: float | None
    tangent: float  # what its brace has put into K


def read_dampers(ops: Any, nodes: Nodes, parts: Parts) -> list[Found]:
    """Refuses a damper that cannot be taken, rather than leave it out."""
    found = []
    for element in parts.elements:
        if _TELLS_OF_DAMP.search(element.kind) and ops.eleResponse(
            element.tag, "basicDampingForce"
        ):
            raise ModelError(
                f"The -damp option of {element} gives it damping that no matrix holds. Use "
                "ops.rayleigh or ops.modalDamping, or give the System a damping model instead. "
                "For Uniform damping, that is LossFactor(eta=2 * zeta)."
            )
        own = [
            (at, *share)
            for at, material in enumerate(parts.inside(element))
            for share in _dampers_in(parts, material, element)
        ]
        for number, (at, material, factor) in enumerate(own, start=1):
            name = f"element{element.tag}" + f"_{number}" * (len(own) > 1)
            found.append(_damper(ops, nodes, element, at, material, factor, name))
    return found


def _dampers_in(
    parts: Parts, material: Part, element: Part, factor: float | None = None
) -> Iterator[tuple[Part, float | None]]:
    """Each damper, with its factor if it is in a Parallel material."""
    if material.kind == "ParallelMaterial":
        inner = parts.inside(material)
        for one, share in zip(
            inner, material.numbers("factors") or [1.0] * len(inner), strict=True
        ):
            yield from _dampers_in(parts, one, element, share * (1.0 if factor is None else factor))
    elif material.is_damper:
        yield material, factor
    elif hidden := [one for one in parts.within(material) if one.is_damper]:
        raise _refusal(element, hidden[0], f"it is inside {material}")


def _damper(
    ops: Any, nodes: Nodes, element: Part, at: int, material: Part, factor: float | None, name: str
) -> Found:
    if element.kind not in (*_TRUSSES, *_LINKS):
        raise _refusal(element, material, "only trusses, zeroLength and twoNodeLink may hold one")
    c, exponent, brace = _law(element, material)
    first, second = ops.eleNodes(element.tag)
    span, is_truss = nodes.points[second] - nodes.points[first], element.kind in _TRUSSES
    length, area = (float(np.linalg.norm(span)), element.number("A")) if is_truss else (1.0, 1.0)
    motion = np.append(span / length, np.zeros(3))
    if not is_truss:
        motion = _link_motion(element, at, material, span, len(ops.nodeCoord(first)))
    tangent = 0.0
    if material.kind == "Maxwell":
        if factor is not None:
            raise _refusal(element, material, "it is inside a Parallel material")
        place = () if is_truss else (str(at + 1),)
        tangent = ops.eleResponse(element.tag, "material", *place, "tangent")[0]
    area *= 1.0 if factor is None else factor
    weights = nodes.weights(second, motion) | nodes.weights(first, -motion)
    sizes = c * area / length**exponent, exponent, brace and brace * area / length
    return Found(name, weights, *sizes, tangent * area / length)


def _law(element: Part, material: Part) -> tuple[float, float, float | None]:
    """c, the exponent and the brace's stiffness, in stress and strain."""
    c, exponent, brace = map(material.number, ("C", "Alpha", "K"))
    if material.kind == "ElasticMaterial":
        return material.number("eta"), 1.0, None
    if material.kind == "Viscous":
        return c, exponent, None
    if material.kind == "ViscousDamper" and not material.number("LGap"):
        return c, exponent, brace
    if material.kind == "Maxwell" and exponent == 1:
        return c / material.number("Length"), 1.0, brace
    raise _refusal(
        element,
        material,
        "the laws that can are Viscous, ViscousDamper without a gap, and Maxwell with alpha 1",
    )


def _link_motion(element: Part, at: int, material: Part, span: Array, n_axes: int) -> Array:
    """The six weights with which the second node's motion strains one of a link's materials."""
    direction = _DIRECTIONS.index(re.findall(r"\w+", element.fields("dof")[0])[at])
    if n_axes == 2 and direction == 2:
        direction = 5
    if element.kind == "TwoNodeLink" and direction in (1, 2) and span.any():
        raise _refusal(element, material, "it acts in shear across a length. Use a zeroLength")
    axis = np.reshape(element.numbers("transMatrix"), (3, 3))[direction % 3]
    if span.any() and np.abs((exact := span / np.linalg.norm(span)) - axis).max() < 1e-5:
        axis = exact
    return np.roll(np.append(axis / np.linalg.norm(axis), np.zeros(3)), 3 * (direction // 3))


def _refusal(element: Part, material: Part, reason: str) -> ModelError:
    return ModelError(
        f"The damping of {material} in {element} cannot be read: {reason}. Or remove it from the "
        "OpenSees model, and add a Damper with system.replace(dampers=...)."
    )
