"""The motion of a model with devices by SciPy's integrators, from the laws as they are printed."""

import numpy as np
from scipy.integrate import LSODA, RK45, Radau

import dashpot as dp

CORE = 1e-7  # of the speed scale: below it a damper is linear, so that its ODE is Lipschitz
MOST_CALLS = 20_000  # in one step, after which the problem is taken to be stiff


def directions(system):
    B = np.zeros((system.n_dofs, len(system.dampers)))
    for j, device in enumerate(system.dampers):
        ends = device.a if isinstance(device.a, dict) else {device.a: 1.0, device.b: -1.0}
        for dof, weight in ends.items():
            if dof != "ground":
                B[system.dofs.index(dof), j] = weight
    return B


class Equations:
    """The state is q, v, each device's inner force, and the energies that damping has taken.

    M is diagonal. The DOFs with no mass are either all damped, or all undamped.
    """

    def __init__(self, system, speed):
        bare = system.replace(dampers=())
        self.m, self.C, self.K = np.diag(bare.M), np.array(bare.C), np.array(bare.K)
        self.B, self.speed, devices = directions(system), speed, system.dampers

        def column(name, default=0.0):
            return np.array([getattr(one, name, None) or default for one in devices], dtype=float)

        self.is_damper = np.array([isinstance(one, dp.Damper) for one in devices])
        self.is_gap = np.array([isinstance(one, dp.Gap) for one in devices])
        self.c, self.alpha, self.k = column("c", 1.0), column("exponent", 1.0), column("k")
        self.give, self.gap = 1 / column("brace_stiffness", np.inf), column("gap")
        self.kept = column("hardening") * self.k
        self.limit = column("yield_force", 1.0) * (1 - column("hardening"))
        self.n = column("sharpness")
        self.light = self.m == 0
        self.is_static = self.light.any() and not self.C[self.light].any()
        self.flexibility = np.zeros_like(self.K)
        if self.light.any():
            block = np.ix_(self.light, self.light)
            self.flexibility[block] = np.linalg.inv((self.K if self.is_static else self.C)[block])
        self.own = self.B.T @ self.flexibility @ self.B * self.is_static
        self.is_bare = self.is_damper & (self.give == 0) & (self.own.diagonal() == 0)

    def motion(self, y, load):
        """The state's rate; and the velocities and the devices' forces, strokes and velocities."""
        n, r, B = len(self.m), len(self.c), self.B
        q, v, inner = y[:n], np.where(self.light, 0.0, y[n : 2 * n]), y[2 * n : 2 * n + r]
        u, rate = B.T @ q, B.T @ v
        bare = self.c * rate * np.maximum(np.abs(rate), CORE * self.speed) ** (self.alpha - 1)
        contact = self.k * np.sign(u) * np.maximum(np.abs(u) - self.gap, 0)
        force = np.where(self.is_bare, bare, np.where(self.is_gap, contact, inner + self.kept * u))
        level = force * self.is_damper / self.c
        core = (CORE * self.speed) ** self.alpha
        flow = level * np.maximum(np.abs(level), core) ** (1 / self.alpha - 1)
        if self.is_static:
            v = v - self.flexibility @ (self.K @ v)
        else:
            v = v + self.flexibility @ (load - self.K @ q - self.C @ v - B @ force)
        rate = B.T @ v
        z = inner / self.limit
        rounded = 1 - np.minimum(np.abs(z), 1.001) ** self.n
        share = np.where(z * rate > 0, np.where(self.n > 0, rounded, np.abs(z) < 1), 1.0)
        inner_k = np.where(
            self.is_gap, self.k * (np.abs(u) > self.gap), (self.k - self.kept) * share
        )
        tangent = np.where(self.is_damper, 1.0, inner_k + self.kept) * ~self.is_bare
        weight = np.where(self.is_damper & ~self.is_bare, self.give, 1.0)
        change = tangent * (rate - flow) / np.where(weight > 0, weight, 1.0)
        if self.own.any():
            matrix = np.diag(weight) + tangent[:, None] * self.own
            change = np.linalg.solve(matrix, tangent * (rate - flow))
            v = v - self.flexibility @ (B @ change)
            rate = B.T @ v
        a = (load - self.K @ q - self.C @ v - B @ force) / np.where(self.light, np.inf, self.m)
        own_rate = np.where(self.is_damper & ~self.is_bare, flow, rate)
        inner_rate = np.where(self.is_damper, change, inner_k * rate * ~self.is_gap)
        slip = np.where(self.is_damper, force * own_rate, inner * rate * (1 - share) * ~self.is_gap)
        readings = v, force, u - self.give * force, own_rate
        return np.concatenate([v, a, inner_rate, slip, [v @ self.C @ v]]), readings


def advanced(rate, span, y, rtol, atol, has_corners):
    """An implicit method's Jacobian is far off across a corner, and its error control with it."""
    for kind in (RK45, Radau) if has_corners else (LSODA, Radau):
        solver = kind(rate, span[0], y, span[1], rtol=rtol, atol=atol)
        while solver.status == "running" and (kind is Radau or solver.nfev < MOST_CALLS):
            solver.step()
        if solver.status == "finished":
            return solver.y
    raise AssertionError(f"SciPy failed before t = {span[1]}")


def integrated(system, t, *, ground=None, influence=None, force=None, q0=None, v0=None, rtol=1e-9):
    """Histories by name. `ground` is in the model's units, and springs start unloaded."""
    n, r = system.n_dofs, len(system.dampers)
    ground = np.zeros(len(t)) if ground is None else ground
    influence = np.ones(n) if influence is None else influence
    loads = (0 if force is None else force) - np.outer(np.diag(system.M) * influence, ground)
    y = np.zeros(2 * n + 2 * r + 1)
    y[:n], y[n : 2 * n] = (0 if x is None else x for x in (q0, v0))
    mass = np.diag(system.M).max()
    speed = max(
        0.1 * np.abs(loads).max() / mass, np.abs(y[n : 2 * n]).max(), 10 * np.abs(y[:n]).max()
    )
    sizes = speed * np.array([0.1, 1, 10 * mass, mass * speed, mass * speed])
    atol = 1e-3 * rtol * np.repeat(sizes, [n, n, r, r, 1])
    equations, rows = Equations(system, speed), []
    has_corners = (~equations.is_damper & (equations.n == 0)).any()
    for k, time in enumerate(t):
        slope = (loads[:, k] - loads[:, k - 1]) / (time - t[k - 1]) if k else 0 * loads[:, 0]

        def rate(at, state, k=k, slope=slope):
            return equations.motion(state, loads[:, k] + (at - t[k]) * slope)[0]

        if k:
            y = advanced(rate, t[k - 1 : k + 1], y, rtol, atol, has_corners)
        change, readings = equations.motion(y, loads[:, k])
        # A massless DOF's acceleration is the change of its velocity along the motion.
        back = 1e-7
        before = equations.motion(y - back * change, loads[:, k] - back * slope)[1][0]
        a = np.where(equations.light, (readings[0] - before) / back, change[n : 2 * n])
        rows.append((y[:n], a, a + influence * ground[k], *readings, y[-r - 1 : -1], y[-1]))
    names = "displacement acceleration absolute_acceleration velocity damper_force damper_stroke"
    names += " damper_velocity dissipated other"
    return {
        name: np.array(x).T for name, x in zip(names.split(), zip(*rows, strict=True), strict=True)
    }
