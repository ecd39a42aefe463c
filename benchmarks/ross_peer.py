"""ROSS's Campbell diagram of its compressor, run by the Python that has ROSS: SPEEDS, in JSON."""

import json
import sys
from time import perf_counter

import numpy as np
import ross


def main() -> None:
    speeds, times = np.array(json.loads(sys.argv[1])), []
    for _ in range(3):
        rotor = ross.compressor_example()  # a rotor keeps its modes, so each run needs a new one
        start = perf_counter()
        found = rotor.run_campbell(speeds, frequencies=6)
        times.append(perf_counter() - start)
    result = {"version": ross.__version__, "seconds": min(times), "omega": found.wd.tolist()}
    print(json.dumps(result | {"log_decrement": found.log_dec.tolist()}))


if __name__ == "__main__":
    main()
