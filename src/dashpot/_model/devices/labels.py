"""What devices are called in results, and what their laws are called."""

from collections.abc import Mapping, Sequence

from dashpot._model.dofs import FE_LABEL, GROUND
from dashpot._model.elements import Damper, Device, YieldingSpring, is_dashpot, link_label

# The numbers that a device may have, as its arguments, the model file and the schedule name them.
LAW_KEYS = ("c", "exponent", "brace_stiffness", "k", "yield_force", "hardening", "sharpness", "gap")


def labels_of_devices(devices: Sequence[Device]) -> tuple[str, ...]:
    """The rows of a result. Programs look up unnamed dashpots by their ends or weights in full."""
    names = kept_names(devices)
    return tuple(name or link_label(one) for name, one in zip(names, devices, strict=True))


def kept_names(devices: Sequence[Device]) -> Sequence[str | None]:
    """The names under which these devices keep their labels in other coordinates."""
    if all(is_dashpot(one) and not one.name for one in devices):
        return [None] * len(devices)
    return distinct_labels(devices)


def distinct_labels(devices: Sequence[Device]) -> tuple[str, ...]:
    """Each one's name, or else its place in short, numbered from the second one there."""
    taken, labels = {one.name for one in devices}, []
    for device in devices:
        label = place = device.name or _short_place(device)
        number = 1
        while not device.name and label in taken:
            number += 1
            label = f"{place} #{number}"
        taken.add(label)
        labels.append(label)
    return tuple(labels)


def _short_place(device: Device) -> str:
    """Weights on two floors or two nodes read as those ends, the one that lengthens it first."""
    if not isinstance(device.a, Mapping):
        return link_label(device)
    weights = [(str(dof), weight) for dof, weight in device.a.items() if weight]
    ends: dict[str, float] = {}
    for dof, weight in sorted(weights):
        ends.setdefault(dof.rpartition(":")[0] if FE_LABEL.fullmatch(dof) else dof, weight)
    names = sorted(ends, key=lambda end: ends[end] < 0)
    if len(names) > 2:
        return f"{names[0]} and {len(names) - 1} more"
    return "-".join([*names, GROUND][:2])


def law_name(device: Device) -> str:
    """The kind of a device, in a word."""
    if isinstance(device, YieldingSpring):
        return "bilinear" if device.sharpness is None else "Bouc-Wen"
    return "viscous" if isinstance(device, Damper) else "gap"
