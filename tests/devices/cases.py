"""Seeded random buildings with devices of every kind, and how far Dashpot is from SciPy on them."""

import numpy as np

import dashpot as dp
from devices.reference import integrated

KINDS = ("braced", "bare", "friction", "mixed", "massless", "units")
QUANTITIES = (
    *("displacement", "velocity", "acceleration", "absolute_acceleration"),
    *("damper_force", "damper_stroke", "damper_velocity"),
)
STILL = 1e-3  # of the largest peak: a smaller one is judged against that


def device(rng, law, ends, k, weight, speed):
    """One that matters on a storey of this stiffness, under this weight."""
    force = weight * rng.uniform(0.02, 0.15)
    if law in ("braced", "bare", "dashpot", "maxwell"):
        alpha = (
            1.0 if law in ("dashpot", "maxwell") else rng.choice([0.15, 0.2, 0.3, 0.5, 0.8, 1.6])
        )
        brace = k * np.exp(rng.uniform(np.log(0.3), np.log(1000)))
        brace = None if law in ("bare", "dashpot") else brace
        return dp.Damper(*ends, c=force / speed**alpha, exponent=alpha, brace_stiffness=brace)
    if law == "gap":
        return dp.Gap(*ends, k=k * rng.uniform(2, 30), gap=weight / k * rng.uniform(0.05, 0.2))
    if law == "friction":
        sharpness = rng.choice([None, None, 2.0])
        return dp.YieldingSpring(
            *ends, k=k * rng.uniform(30, 1000), yield_force=force, sharpness=sharpness
        )
    sharpness = rng.choice([1.0, 2.0, 10.0]) if law == "bouc-wen" else None
    shape = {"hardening": rng.choice([0, 0.03, 0.1]), "sharpness": sharpness}
    return dp.YieldingSpring(*ends, k=k * rng.uniform(1, 8), yield_force=force, **shape)


def random_case(kind, seed, n_samples=100):
    """A system, and a ground motion in its units."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    length, mass = (1e3, 1e-3) if kind == "units" else (1.0, 1.0)
    n = rng.integers(1, 5)
    masses = mass * rng.uniform(0.7e5, 2e5, n)
    stiffnesses = masses.mean() * rng.uniform(300, 1500, n)
    floors = ["ground", *(f"floor{i + 1}" for i in range(n))]
    parts = [dp.Mass(floor, m=m) for floor, m in zip(floors[1:], masses, strict=True)]
    laws = ["braced", "bare", "friction", "bilinear", "bouc-wen", "gap", "dashpot", "maxwell"]
    beta = float(rng.choice([0.0, 2e-3]))
    for i, k in enumerate(stiffnesses):
        ends, scales = (
            (floors[i + 1], floors[i]),
            (k, 9.81 * length * masses[i:].sum(), 0.1 * length),
        )
        parts.append(dp.Spring(*ends, k=k))
        if kind == "massless":
            parts.append(dp.Spring(f"node{i}", floors[i], k=k * rng.uniform(1, 10)))
            law = rng.choice(["braced", "bilinear", "bouc-wen", *["bare"] * (beta == 0)])
            parts.append(device(rng, law, (ends[0], f"node{i}"), *scales))
        elif kind in ("mixed", "units"):
            chosen = [rng.choice(laws[:6]), *rng.choice(laws, rng.integers(2))]
            parts += [device(rng, law, ends, *scales) for law in chosen]
        else:
            parts.append(device(rng, kind, ends, *scales))
    damping = dp.Rayleigh(alpha=rng.uniform(0, 0.4), beta=beta)
    system = dp.assemble(parts, damping=damping, length_unit="mm" if kind == "units" else "m")
    noise = np.convolve(rng.standard_normal(n_samples + 4), np.hanning(7)[1:-1], "valid")
    ground = 3 * length * noise / np.abs(noise).max() * np.minimum(np.arange(n_samples) / 20, 1)
    return system, 0.02 * np.arange(n_samples), ground


def true_errors(response, expected):
    """For each quantity, the largest error in a peak, as a share of it."""
    errors = {}
    for name in QUANTITIES:
        peaks = np.abs(expected[name]).max(axis=1)
        sizes = np.maximum(peaks, STILL * peaks.max() or 1.0)
        errors[name] = (np.abs(getattr(response.peaks, name) - peaks) / sizes).max()
    return errors


def outcome(kind, seed, n_samples=100):
    """Dashpot's response, and its true errors."""
    system, t, ground = random_case(kind, seed, n_samples)
    response = dp.time_response(system, t, ground=ground, influence="all")
    return response, true_errors(response, integrated(system, t, ground=ground, rtol=1e-8))
