"""Cut a study's cases into tasks, so that the workers all have work and finish together."""

from collections.abc import Mapping, Sequence

# Enough to pay for a worker's eigensolution, and few enough that a kill loses little.
_MOST_RECORDS = 32
_MANY_ROUNDS = 8  # tasks for each worker, beyond which an uneven last round costs little


def tasks_of(
    left: Mapping[int, Sequence[int]], sizes: Sequence[int], lengths: Sequence[int], n_workers: int
) -> list[tuple[int, list[int]]]:
    """Each task's system and records. `left` holds the records that each system has yet to meet.

    `sizes` are the systems' DOFs and `lengths` the records' samples. Their product stands for the
    cost. One worker gets the systems in order, each one's tasks together.
    """
    costs = {i: sizes[i] * sum(lengths[j] for j in left[i]) for i in left if left[i]}
    counts = {i: -(-len(left[i]) // _MOST_RECORDS) for i in costs}
    share, n_tasks = sum(costs.values()) / n_workers, sum(counts.values())
    while divisible := [i for i in counts if counts[i] < len(left[i])]:
        longest = max(divisible, key=lambda i: costs[i] / counts[i])
        is_uneven = n_tasks % n_workers and n_tasks < _MANY_ROUNDS * n_workers
        if not is_uneven and costs[longest] / counts[longest] <= share:
            break
        counts[longest] += 1
        n_tasks += 1
    # Dealt like cards, so that long records are spread over the tasks.
    ranked = {i: sorted(left[i], key=lambda j: -lengths[j]) for i in counts}
    tasks = [(i, sorted(ranked[i][k::n])) for i, n in counts.items() for k in range(n)]
    if n_workers > 1:
        # The long tasks go first, and the short ones fill the gaps at the end.
        tasks.sort(key=lambda task: -sizes[task[0]] * sum(lengths[j] for j in task[1]))
    return tasks
