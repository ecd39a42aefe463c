"""The sums of one Aberth sweep. Every innermost loop runs over the points, and so vectorises.

Points come in bundles of LANES, each a flat row of parts: Re and Im of the anchors, then of the
offsets. With strides that are constants, the compiler can tell that no two parts overlap.
"""

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._linalg.kernels.compiler import kernel

_PURPOSE = "its solver for damped modes"
LANES = 16
_IM, _RE2, _IM2 = LANES, 2 * LANES, 3 * LANES  # where the other parts start


def bundled(first: Array, second: Array) -> Array:
    """Two complex numbers for each point on the last axis, as rows of bundles.

    The last point is repeated to fill its bundle.
    """
    index = np.minimum(np.arange(-(-first.shape[-1] // LANES) * LANES), first.shape[-1] - 1)
    index = index.reshape(-1, LANES)
    parts = first.real, first.imag, second.real, second.imag
    return np.ascontiguousarray(np.concatenate([part[..., index] for part in parts], axis=-1))


def unbundled(rows: Array, count: int) -> tuple[Array, Array]:
    """The two complex numbers of each of `count` points."""
    parts = rows.reshape(len(rows), 4, LANES).transpose(1, 0, 2).reshape(4, -1)[:, :count]
    return parts[0] + 1j * parts[1], parts[2] + 1j * parts[3]


@kernel(_PURPOSE)
def fractions(points: Array, first: Array, second: Array, terms: Array, total: Array) -> None:
    """For each mode's D = (s − first)(s − second), set terms[mode] to s/D and its derivative.

    Σ D'/D is added to the first number of `total`.
    """
    for mode in range(len(first)):
        a, b = first[mode], second[mode]
        for bundle in range(len(points)):
            point, out, added = points[bundle], terms[mode, bundle], total[bundle]
            for p in range(LANES):
                anchor = complex(point[p], point[_IM + p])
                offset = complex(point[_RE2 + p], point[_IM2 + p])
                near, far = (anchor - a) + offset, (anchor - b) + offset
                product = near * far
                weight = 1 / (product.real * product.real + product.imag * product.imag)
                inverse = complex(product.real * weight, -product.imag * weight)
                log, value = (near + far) * inverse, (anchor + offset) * inverse
                slope = inverse - value * log
                out[p], out[_IM + p] = value.real, value.imag
                out[_RE2 + p], out[_IM2 + p] = slope.real, slope.imag
                added[p] += log.real
                added[_IM + p] += log.imag


@kernel(_PURPOSE)
def determinant_slopes(sums: Array, signs: Array, total: Array) -> None:
    """Add (det T)'/det T to the first number of `total`, by LDLᵀ and its derivative, in place.

    `sums` is (bundle, entry of the upper triangle), for T − diag(signs) and T'. There is no
    pivoting, so a point may come out as NaN.
    """
    r, ratio = len(signs), np.empty(4 * LANES)
    for bundle in range(len(total)):
        entries, added, corner = sums[bundle], total[bundle], 0
        for k in range(r):
            pivot, target = entries[corner], corner + r - k
            for p in range(LANES):  # the pivot d becomes 1/d, and d' becomes d'/d
                x, y = pivot[p] + signs[k], pivot[_IM + p]
                inverse = complex(x / (x * x + y * y), -y / (x * x + y * y))
                log = complex(pivot[_RE2 + p], pivot[_IM2 + p]) * inverse
                pivot[p], pivot[_IM + p] = inverse.real, inverse.imag
                pivot[_RE2 + p], pivot[_IM2 + p] = log.real, log.imag
                added[p] += log.real
                added[_IM + p] += log.imag
            for i in range(corner + 1, corner + r - k):
                row = entries[i]
                for p in range(LANES):
                    inverse = complex(pivot[p], pivot[_IM + p])
                    value = complex(row[p], row[_IM + p]) * inverse
                    slope = complex(row[_RE2 + p], row[_IM2 + p]) * inverse
                    slope -= value * complex(pivot[_RE2 + p], pivot[_IM2 + p])
                    ratio[p], ratio[_IM + p] = value.real, value.imag
                    ratio[_RE2 + p], ratio[_IM2 + p] = slope.real, slope.imag
                for j in range(i, corner + r - k):
                    above, out = entries[j], entries[target]
                    target += 1
                    for p in range(LANES):
                        factor = complex(ratio[p], ratio[_IM + p])
                        entry = complex(above[p], above[_IM + p])
                        value = factor * entry
                        slope = factor * complex(above[_RE2 + p], above[_IM2 + p])
                        slope += complex(ratio[_RE2 + p], ratio[_IM2 + p]) * entry
                        out[p] -= value.real
                        out[_IM + p] -= value.imag
                        out[_RE2 + p] -= slope.real
                        out[_IM2 + p] -= slope.imag
            corner += r - k


@kernel(_PURPOSE)
def repulsion(points: Array, anchors: Array, offsets: Array, found: Array) -> None:
    """Add Σ 1/(point − root) over the roots to the first number of `found`.

    Its second gets the largest 1/|point − root|² and, as Im, the number of roots on the point.
    Those are left out of the rest.
    """
    for bundle in range(len(points)):
        point, out = points[bundle], found[bundle]
        for root in range(len(anchors)):
            anchor, offset = anchors[root], offsets[root]
            for p in range(LANES):
                x = (point[p] - anchor.real) + (point[_RE2 + p] - offset.real)
                y = (point[_IM + p] - anchor.imag) + (point[_IM2 + p] - offset.imag)
                square = x * x + y * y
                weight = 1 / square if square > 0 else 0.0
                out[p] += x * weight
                out[_IM + p] -= y * weight
                out[_RE2 + p] = max(out[_RE2 + p], weight)
                out[_IM2 + p] += square == 0
