"""Hold many random cases against SciPy: `python -m devices SEED COUNT [KIND ...]`."""

import sys

import dashpot as dp
from devices.cases import KINDS, outcome

first, count = map(int, sys.argv[1:3])
n_flagged = 0
for seed in range(first, first + count):
    for kind in sys.argv[3:] or KINDS:
        try:
            response, errors = outcome(kind, seed)
        except dp.DashpotError as error:
            is_sound, words = False, str(error)
        else:
            name, estimate = max(errors, key=errors.get), response.error_estimate
            is_sound = errors[name] <= max(3 * estimate, 1e-3)
            words = f"{response.method}; estimate {estimate:.1e}, {name} off by {errors[name]:.1e}"
        n_flagged += not is_sound
        print(f"{'ok ' if is_sound else 'BAD'} {kind} {seed}: {words}", flush=True)
sys.exit(bool(n_flagged))
