"""Step a linear structure exactly, and the nonlinear devices on it by the Radau IIA rule.

Within a substep h each force is linear in time, and its values at h/3 and h are the two stages.
Arrays over the stages hold both of one device side by side. Newton's method makes the velocities
that the structure has under those forces equal to the ones that the devices' laws need.
"""

import math

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._linalg.kernels.compiler import kernel

VISCOUS, SLIDER, BOUC_WEN, GAP = range(4)
# A law is an element in series with a spring, and a second spring beside both. The element's
# strength is its c, its yield force or its clearance.
KIND, COMPLIANCE, STRENGTH, EXPONENT, PARALLEL = range(5)
# What is kept of a device at each sample. The element's motion is its velocity, or a gap's stroke.
FORCE, ELEMENT_FORCE, ELEMENT_MOTION, DEFORMATION, VELOCITY, FORCE_RATE = range(6)
# And so far: its element's stroke, the work on it, and the energy that jumps took from its spring.
STROKE, DISSIPATED, LOST = 6, 7, 8

_MOST_ITERATIONS = 120
_BANDED_ITERATIONS = 8  # after which the whole Jacobian is used
_LEAST_STEP = 2.0**-8  # of a Newton step that is being halved
_ROUNDING = 1e-11  # of the largest term, after it has passed from device to device
_CANCELLING = 1e-14  # of a deformation, which a velocity is found from
_SMALL_DEVICE = 1e-2  # of the largest one's motion and force; a smaller one is judged against that
_FLAT = 1e-12  # the slope of a Bouc-Wen curve; rounding keeps a sharp one from getting far flatter
_TIED = 1e-10  # keeps two stuck dampers side by side from making the Jacobian singular
_LOG_2, _ROOT_HALF = 0.6931471805599453, 0x3FE6A09E667F3BCD  # the bits of √½


def bouc_wen(z: float, push: float, n: float) -> tuple[float, float, float]:
    """z after a push one way, in yield displacements, and its derivatives in the push and in z."""
    sign = 1.0 if push > 0 or (push == 0 and z >= 0) else -1.0
    y, left = sign * z, abs(push)
    if y + left <= 0:
        return z + push, 1.0, 1.0
    if y < 0:
        y, left = 0.0, left + y
    slope = first_slope = 1 - y**n
    while left > 0 and slope > _FLAT:  # Runge-Kutta steps, short beside the corner
        step = min(left, 0.25 / max(n, 2.0))
        second = 1 - (y + step / 2 * slope) ** n
        third = 1 - (y + step / 2 * second) ** n
        last = 1 - (y + step * third) ** n
        y, left = min(y + step / 6 * (slope + 2 * (second + third) + last), 1.0), left - step
        slope = 1 - y**n
    return sign * y, slope, slope / first_slope if first_slope > _FLAT else 1.0


def _raise(values: Array, powers: Array) -> None:
    """values ** powers in place, to 1e-13. Unlike the C library's, this loop is vectorised."""
    for at in range(len(values)):
        bits = np.float64(max(values[at], 1e-300)).view(np.int64)
        twos = (bits - _ROOT_HALF) >> 52
        rest = np.int64(bits - (twos << 52)).view(np.float64)
        s, series = (rest - 1) / (rest + 1), 0.0
        for term in range(8):
            series = series * (s * s) + 2 / (15 - 2 * term)
        y = min(max(powers[at] * (twos * _LOG_2 + s * series), -700.0), 700.0)
        whole = np.floor(y * (1 / _LOG_2) + 0.5)
        y, series = y - whole * _LOG_2, 1.0
        for term in range(11):
            series = 1 + series * (y * (1 / (11 - term)))
        scale = np.int64((np.int64(whole) + 1023) << 52).view(np.float64)
        values[at] = series * scale if values[at] > 0 else 0.0


def _multiply(columns: Array, vector: Array, product: Array) -> None:
    """product = vector · columns. At these sizes a call into BLAS would cost more than the work."""
    for at in range(len(product)):
        product[at] = 0.0
    for j in range(len(vector) // 4):
        a, b, c, d = vector[4 * j], vector[4 * j + 1], vector[4 * j + 2], vector[4 * j + 3]
        for at in range(len(product)):
            first = a * columns[4 * j, at] + b * columns[4 * j + 1, at]
            product[at] += first + (c * columns[4 * j + 2, at] + d * columns[4 * j + 3, at])
    for j in range(len(vector) // 4 * 4, len(vector)):
        a = vector[j]
        for at in range(len(product)):
            product[at] += a * columns[j, at]


def _follow_laws(
    laws: Array, h: float, start: Array, point: Array, forces: Array, needed: Array, slopes: Array
) -> None:
    """From each element's `point`: the device's forces, the velocities that it needs, and the
    2 × 2 derivatives of both."""
    for i in range(len(laws)):
        a, b, kind, give = 2 * i, 2 * i + 1, laws[i, KIND], laws[i, COMPLIANCE] / h
        f0, u0 = start[ELEMENT_FORCE, i], start[DEFORMATION, i]
        f1, f2, w1, w2 = point[0, a], point[0, b], point[1, a], point[1, b]
        p11, p12, p21, p22 = point[2, a], 0.0, 0.0, point[2, b]
        if kind == BOUC_WEN:  # its unknowns are the velocities themselves
            limit, n = laws[i, STRENGTH], laws[i, EXPONENT]
            z1, slope, _ = bouc_wen(f0 / limit, (5 * w1 - w2) / (12 * give * limit), n)
            p11, p12 = 5 * slope / (12 * give), -slope / (12 * give)
            z2, slope, carried = bouc_wen(z1, (w1 + w2) / (3 * give * limit), n)
            p21, p22 = carried * p11 + slope / (3 * give), carried * p12 + slope / (3 * give)
            f1, f2 = limit * z1, limit * z2
            point[0, a], point[0, b] = f1, f2
            v1, v2, q11, q12, q21, q22 = w1, w2, 1.0, 0.0, 0.0, 1.0
        else:
            if kind == GAP:
                d1, d2 = give * f1 + (w1 - u0) / h, give * f2 + (w2 - u0) / h
                e1, e2 = give * p11 + point[3, a] / h, give * p22 + point[3, b] / h
                w1 = w2 = q1 = q2 = 0.0
            else:
                d1, d2, e1, e2 = give * (f1 - f0), give * (f2 - f0), give * p11, give * p22
                q1, q2 = point[3, a], point[3, b]
            v1, v2 = 1.5 * d1 + 0.5 * d2 + w1, 2.5 * d2 - 4.5 * d1 + w2
            q11, q12, q21, q22 = 1.5 * e1 + q1, 0.5 * e2, -4.5 * e1, 2.5 * e2 + q2
        k = laws[i, PARALLEL]
        if k != 0:
            f1, f2 = f1 + k * (u0 + h * (5 * v1 - v2) / 12), f2 + k * (u0 + h * (3 * v1 + v2) / 4)
            p11, p12 = p11 + k * h * (5 * q11 - q21) / 12, p12 + k * h * (5 * q12 - q22) / 12
            p21, p22 = p21 + k * h * (3 * q11 + q21) / 4, p22 + k * h * (3 * q12 + q22) / 4
        forces[a], forces[b], needed[a], needed[b] = f1, f2, v1, v2
        slopes[i, 0], slopes[i, 1], slopes[i, 2], slopes[i, 3] = p11, p12, p21, p22
        slopes[i, 4], slopes[i, 5], slopes[i, 6], slopes[i, 7] = q11, q12, q21, q22


def _newton_step(G: Array, slopes: Array, band: int, jacobian: Array, step: Array) -> None:
    """Turn the residual in `step` into the step. Devices over `band` apart are not coupled.

    A passive structure needs no pivoting.
    """
    r = len(slopes)
    for i in range(r):
        a, b = 2 * i, 2 * i + 1
        p11, p12, p21, p22 = slopes[i, 0], slopes[i, 1], slopes[i, 2], slopes[i, 3]
        j11 = G[a, a] * p11 * (1 + _TIED) + G[b, a] * p21 + slopes[i, 4]
        j12 = G[a, a] * p12 + G[b, a] * p22 + slopes[i, 5]
        j21 = G[a, b] * p11 + G[b, b] * p21 + slopes[i, 6]
        j22 = G[a, b] * p12 + G[b, b] * p22 * (1 + _TIED) + slopes[i, 7]
        if not band:
            x, y, inverse = step[a], step[b], 1 / (j11 * j22 - j12 * j21)
            step[a], step[b] = (j22 * x - j12 * y) * inverse, (j11 * y - j21 * x) * inverse
            continue
        for row in range(2 * max(i - band, 0), 2 * min(i + band + 1, r)):
            jacobian[row, a] = G[a, row] * p11 + G[b, row] * p21
            jacobian[row, b] = G[a, row] * p12 + G[b, row] * p22
        jacobian[a, a], jacobian[a, b], jacobian[b, a], jacobian[b, b] = j11, j12, j21, j22
    if not band:
        return
    for pivot in range(2 * r):
        stop, inverse = 2 * min(pivot // 2 + band + 1, r), 1 / jacobian[pivot, pivot]
        jacobian[pivot, pivot] = inverse
        for row in range(pivot + 1, stop):
            factor = jacobian[row, pivot] * inverse
            step[row] -= factor * step[pivot]
            for column in range(pivot + 1, stop):
                jacobian[row, column] -= factor * jacobian[pivot, column]
    for pivot in range(2 * r - 1, -1, -1):
        total = step[pivot]
        for column in range(pivot + 1, 2 * min(pivot // 2 + band + 1, r)):
            total -= jacobian[pivot, column] * step[column]
        step[pivot] = total * jacobian[pivot, pivot]


def _move(
    laws: Array, curves: Array, origin: Array, step: Array, share: float, point: Array
) -> None:
    """Go a share of the step from `origin`, along each law's tangent and then back onto the law.

    A power law keeps the one of its force and its motion that it is less steep in, within the
    bounds that their weighted sum sets. The other one is left to be raised, in the last two rows.
    """
    for at in range(len(step)):
        i, change, scale = at >> 1, share * step[at], curves[1, at]
        kind, strength, exponent = laws[i, KIND], laws[i, STRENGTH], laws[i, EXPONENT]
        f, w = origin[0, at] + origin[2, at] * change, origin[1, at] + origin[3, at] * change
        both = scale * f + w
        sign, size, keeps_force = math.copysign(1.0, both), abs(both), False
        if kind == VISCOUS:
            keeps_force = (size < curves[2, at]) == (exponent <= 1)
            if keeps_force:
                most = size * curves[4, at]
                f = sign * min(max(sign * f, most * curves[5, at]), most)
                point[4, at], point[5, at] = abs(f) * curves[6, at], curves[7, at]
            else:
                w = sign * min(max(sign * w, size * exponent * curves[5, at]), size)
                point[4, at], point[5, at] = abs(w), exponent
        elif kind == GAP:
            keeps_force = size >= strength
            w = sign * min(size, strength)
            f = (both - w) / scale
        elif kind == SLIDER:
            keeps_force = size < scale * strength
            f, w = (
                (both / scale, 0.0)
                if keeps_force
                else (sign * strength, both - sign * scale * strength)
            )
        point[0, at], point[1, at] = f, w
        point[2, at], point[3, at] = 1.0 * keeps_force, 1.0 - keeps_force
    _raise(point[4], point[5])
    for at in range(len(step)):
        if laws[at >> 1, KIND] == VISCOUS:
            kept = 0 if point[2, at] else 1
            x, y = point[kept, at], point[4, at] * (laws[at >> 1, STRENGTH] if kept else 1.0)
            point[1 - kept, at] = math.copysign(y, x)
            point[3 - kept, at] = point[5, at] * y / max(abs(x), 1e-300)


def _allow(
    curves: Array, free: Array, reach: Array, start: Array, h: float, goal: float, allowed: Array
) -> None:
    """The residual at which each device has converged, from the `reach` of its motion so far."""
    fastest = strongest = noise = 0.0
    for i in range(len(allowed)):
        fastest, strongest = max(fastest, reach[0, i]), max(strongest, reach[1, i])
        terms = abs(free[2 * i]) + abs(free[2 * i + 1]) + curves[0, 2 * i] * abs(start[FORCE, i])
        # Over the root of its mobility, so that devices in any units compare.
        noise = max(noise, _ROUNDING * terms * curves[3, 2 * i] * curves[4, 2 * i])
    for i in range(len(allowed)):
        scale = max(reach[0, i], _SMALL_DEVICE * fastest)
        if reach[1, i] > 0:  # a small residual may hide a large error in a stuck device's force
            scale = min(scale, curves[0, 2 * i] * max(reach[1, i], _SMALL_DEVICE * strongest))
        own = _CANCELLING * abs(start[DEFORMATION, i]) / h
        allowed[i] = goal * scale + noise * curves[3, 2 * i] + own + 1e-300


_HELPERS = bouc_wen, _raise, _multiply, _follow_laws, _newton_step, _move, _allow


@kernel("the stepping of nonlinear devices", *_HELPERS)
def step_devices(
    rules: tuple[Array, Array, Array, Array, Array, Array, Array],
    laws: Array,
    goal: float,
    which: Array,
    counts: Array,
    loads: Array,
    ends: Array,
    reach: Array,
    states: Array,
    samples: Array,
    work: Array,
) -> tuple[int, int, int]:
    """Fill `states`, `samples` and `work` after their first rows, in `counts` substeps for each.

    `rules` holds those of `Substeps`, and `which` says which one each step takes. The channels are
    the devices, the loads and the dashpots. `ends` has their deformations, and `reach` each
    device's largest velocity, force and jump in force; both are kept up to date. Gives the step,
    the substep and the device at which Newton's method failed, or −1s.
    """
    r, m, n, n_channels = len(laws), loads.shape[1], states.shape[1], len(ends)
    # The state, then the loads and the forces at both stages.
    vector, moved = np.zeros(n + 2 * m + 2 * r), np.zeros(n + 2 * (n_channels - r))
    known, inputs, forces = vector[: n + 2 * m], vector[n:], vector[n + 2 * m :]
    free, jacobian, slopes = np.zeros(2 * n_channels), np.zeros((2 * r, 2 * r)), np.zeros((r, 8))
    needed, slowed, step, tried = np.zeros(2 * r), np.zeros(2 * r), np.zeros(2 * r), np.zeros(2 * r)
    # For each stage: the element's force and motion, and the direction of its law there.
    point, origin, allowed = np.zeros((6, 2 * r)), np.zeros((6, 2 * r)), np.zeros(r)
    now, done, rises = samples[0].copy(), work[0].copy(), np.zeros(r)
    margined = np.zeros(n + rules[2].shape[1])  # the state, with zeros for E's outer diagonals
    state = margined[rules[2].shape[1] // 2 :]
    for at in range(n):
        vector[at] = state[at] = states[0, at]
    for at in range(2 * r):
        origin[0, at], origin[1, at] = now[ELEMENT_FORCE, at // 2], now[ELEMENT_MOTION, at // 2]
    _move(laws, rules[6][which[0]], origin, step, 0.0, point)
    for k in range(len(which)):
        h, band, E = rules[0][which[k]], rules[1][which[k]], rules[2][which[k]]
        R, W, G, curves = (
            rules[3][which[k]],
            rules[4][which[k]],
            rules[5][which[k]],
            rules[6][which[k]],
        )
        for substep in range(counts[k]):
            for j in range(m):
                change = (loads[k + 1, j] - loads[k, j]) / counts[k]
                inputs[2 * j] = loads[k, j] + change * (substep + 1 / 3)
                inputs[2 * j + 1] = loads[k, j] + change * (substep + 1)
            _multiply(R, known, free)
            for j in range(n_channels):
                free[2 * j] -= 2 / h * ends[j]
                free[2 * j + 1] += 2 / h * ends[j]
            _allow(curves, free, reach, now, h, goal, allowed)

            before, share, culprit = np.inf, 1.0, 0
            for iteration in range(_MOST_ITERATIONS):
                _follow_laws(laws, h, now, point, forces, needed, slopes)
                _multiply(G, forces, slowed)
                merit, worst, culprit = 0.0, 1.0, -1
                for at in range(2 * r):
                    step[at] = miss = free[at] - slowed[at] - needed[at]
                    merit += miss * miss * curves[4, at]
                    if not abs(miss) <= worst * allowed[at // 2]:
                        worst, culprit = abs(miss) / allowed[at // 2], at // 2
                if culprit < 0 and iteration:
                    break
                if iteration > 2 and not merit < before and share > _LEAST_STEP:
                    share /= 2
                else:
                    before, share = merit, 1.0
                    width = band if iteration < _BANDED_ITERATIONS else r - 1
                    _newton_step(G, slopes, width, jacobian, step)
                    point, origin, tried, step = origin, point, step, tried
                _move(laws, curves, origin, tried, share, point)
            if culprit >= 0:
                return k, substep, culprit

            _multiply(W, inputs, moved)
            for diagonal in range(len(E)):
                for at in range(n):
                    moved[at] += E[diagonal, at] * margined[diagonal + at]
            for at in range(n):
                vector[at] = state[at] = moved[at]
            for j in range(n_channels):
                a, b = 2 * j, 2 * j + 1
                if j < r:
                    v1, v2, f1, f2 = free[a] - slowed[a], free[b] - slowed[b], forces[a], forces[b]
                else:
                    v1, v2 = free[a] + moved[n + a - 2 * r], free[b] + moved[n + b - 2 * r]
                    f1, f2 = (inputs[a - 2 * r], inputs[b - 2 * r]) if j < r + m else (v1, v2)
                ends[j] += h * (0.75 * v1 + 0.25 * v2)
                done[j] += h * (0.75 * f1 * v1 + 0.25 * f2 * v2)
                if j < r:
                    jump = 1.5 * point[0, a] - 0.5 * point[0, b] - now[ELEMENT_FORCE, j]
                    now[LOST, j] += laws[j, COMPLIANCE] * jump * jump / 2
                    reach[2, j] = max(reach[2, j], abs(jump))
                    rise = (f2 - now[FORCE, j]) / h
                    now[FORCE_RATE, j] = 1.5 * rise - 0.5 * rises[j] if substep else rise
                    rises[j] = rise
                    now[FORCE, j], now[DEFORMATION, j], now[VELOCITY, j] = f2, ends[j], v2
                    now[ELEMENT_FORCE, j], now[ELEMENT_MOTION, j] = point[0, b], point[1, b]
                    now[STROKE, j] += h * (0.75 * point[1, a] + 0.25 * point[1, b])
                    powers = point[0, a] * point[1, a], point[0, b] * point[1, b]
                    now[DISSIPATED, j] += h * (0.75 * powers[0] + 0.25 * powers[1])
                    reach[0, j], reach[1, j] = max(reach[0, j], abs(v2)), max(reach[1, j], abs(f2))
                    for row in range(4):  # the next substep starts where this one ends
                        point[row, a] = point[row, b]
        for at in range(n):
            states[k + 1, at] = vector[at]
        for j in range(n_channels):
            work[k + 1, j] = done[j]
        for row in range(len(now)):
            for j in range(r):
                samples[k + 1, row, j] = now[row, j]
    return -1, -1, -1
