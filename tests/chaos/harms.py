"""What a chaos run does to its workers and servers. Each harm also sends one slice of events."""

import time
from functools import partial

from placegraph.state.disk import rewrite_files
from placegraph.state.keys import shard_number, user_key
from placegraph.streams.kafka.transport import SESSION_SECONDS
from support import faults

from .workload import FORGOTTEN

KILL_POINTS = ("mid-batch", "mid-publish", "mid-image", "mid-results", "mid-fold", "mid-pack")


def in_some_order(setup, random):
    harms = [
        *(partial(kill_at, point=point) for point in KILL_POINTS),
        *(freeze_a_worker, add_a_worker, restart_kafka, restart_triton),
        *(cut_the_power, empty_a_shard, ingest_again),
        *{
            "pair": [fail_over_late],
            "cluster": [fail_over, move_slots],
            "kvrocks": [kill_while_writing, kill_while_writing, compact],
        }[setup.store],
        *[lose_both_refreshers] * setup.standby,
    ]
    random.shuffle(harms)
    # Early enough that the cuts still have far to move.
    harms.insert(random.randrange(4), partial(kill_at, point="mid-re-cut"))
    return harms


def kill_at(run, point):
    trigger = run.folder / f"kill-{point}"
    trigger.touch()
    run.send_next()
    run.until(lambda: not trigger.exists())
    (dead,) = run.until(lambda: [worker for worker in run.workers if worker.poll() is not None])
    run.replace(dead)


def freeze_a_worker(run):
    """The refresher if there is one, for longer than its session and its lease last."""
    worker = max(run.workers, key=lambda worker: worker.port.metric("refreshing"))
    with faults.frozen(worker.pid):
        run.send_next()
        time.sleep(SESSION_SECONDS + 3)


def lose_both_refreshers(run):
    """The standby is frozen, and wakes to find that the refresher has been killed."""
    (leader,) = run.until(lambda: [w for w in run.workers if w.port.metric("refreshing")][:1])
    standby = next(w for w in run.workers if w.roles == ("refresher",) and w is not leader)
    with faults.frozen(standby.pid):
        run.send_next()
        time.sleep(3)
        leader.kill()
    run.replace(leader)


def add_a_worker(run):
    run.start_worker(*["stream", "images"] if run.setup.standby else ["all"])
    run.send_next()


def restart_kafka(run):
    run.send_next()
    faults.kill(run.kafka)
    faults.revive(run.kafka)


def restart_triton(run):
    faults.kill(run.triton)
    run.send_next()
    faults.revive(run.triton)


def cut_the_power(run):
    """A primary comes back without up to a fifth of its log."""
    run.send_next()
    node = run.random.choice(run.redis.primaries)
    size = faults.log_size(node)
    kept = max(int(size * run.random.uniform(0.8, 1)), min(size, run.synced.get(node, 0)))
    faults.restart_with_log_cut_at(node, kept)


def kill_while_writing(run):
    """Within moments of a write, while the rest of the slice is on its way in."""
    (node,) = run.redis.primaries
    before = sum(status.writes for status in run.stream.store.statuses())
    run.send_next()
    run.until(lambda: sum(status.writes for status in run.stream.store.statuses()) != before)
    faults.kill(node)
    faults.revive(node)


def compact(run):
    run.send_next()
    rewrite_files(run.stream.connection)


def fail_over(run):
    run.send_next()
    run.redis.fail_over()


def fail_over_late(run):
    """The old primary takes two more seconds of writes, which are lost."""
    run.redis.fail_over(meanwhile=lambda: (run.send_next(), time.sleep(2)))


def move_slots(run):
    """Redis itself loses keys if it loses its log in mid-move, so that part is never cut."""
    run.send_next()
    store = run.stream.store
    for key in (run.random.choice(store.shards).keys.meta, store.keys.graph):
        run.redis.move_slot(key, seconds=2)
    _keep_the_logs_so_far(run)


def empty_a_shard(run):
    run.send_next()
    shard = shard_number(user_key(FORGOTTEN), len(run.stream.store.shards))
    faults.empty_shard(run.stream.connection, "chaos", shard)
    _keep_the_logs_so_far(run)  # or a later cut could undo this


def ingest_again(run):
    run.send_next()
    run.ingest()


def _keep_the_logs_so_far(run):
    run.synced = {node: faults.log_size(node) for node in run.redis.nodes}
