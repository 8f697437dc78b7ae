"""`make guards`: each guard against losing, doubling or stalling has a test that needs it.

The named test must pass on a copy of the source, and fail once the guard is removed from it.
Words given as arguments pick the guards whose description holds them.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PACKAGES = [marker.parent.name for marker in ROOT.glob("*/__init__.py")]


class Guard(NamedTuple):
    trap: str
    file: str
    code: str
    without: str
    test: str


GUARDS = [
    Guard(
        "a missing codec kills the worker",
        "streams/kafka/transport.py",
        "import faust\n",
        "import sys\nsys.modules['cramjam'] = None\nimport faust\n",
        "test_every_codec_and_unkeyed_records",
    ),
    Guard(
        "offsets are committed for a write that failed",
        "streams/agent.py",
        "            try:\n",
        "            self._source.written |= {p: s[1] for p, s in parsed.spans.items()}\n"
        "            try:\n",
        "test_while_redis_is_full_nothing_is_committed",
    ),
    Guard(
        "an agent that raises is restarted, and goes on",
        "streams/agent.py",
        "await self._app.crash(error)",
        "raise",
        "test_anything_unexpected_ends_the_worker",
    ),
    Guard(
        "a null or undecodable value stops the worker",
        "streams/kafka/records.py",
        'record.value or b""',
        "record.value",
        "test_invalid_events_go_to_dead_letters",
    ),
    Guard(
        "a position under another name retracts the photo",
        "events/mapping/stream.py",
        "self._contract.values(row, checks_for_strays=True)",
        "pass",
        "test_a_position_under_another_name_retracts_nothing",
    ),
    Guard(
        "a flattened delete is stored as an upload",
        "events/mapping/stream.py",
        """ and b'"__' not in line""",
        "",
        "test_a_delete_needs_no_flag_and_happens_now",
    ),
    Guard(
        "deep nesting raises RecursionError",
        "events/parsing.py",
        "    check_size(line)\n    header =",
        "    header =",
        "test_no_mangled_record_crashes",
    ),
    Guard(
        "a worker that does not poll is put out of its group",
        "streams/kafka/transport.py",
        "max_poll_interval_ms=2**31 - 1,",
        "",
        "test_a_long_outage_does_not_put",
    ),
    Guard(
        "a fatal coordinator error only logs a line",
        "streams/kafka/transport.py",
        "records = await self._ensure_consumer().getmany(timeout_ms=seconds * 1000)",
        "records = await self._ensure_consumer()._fetcher.fetched_records((), seconds)",
        "test_a_fatal_coordinator_error",
    ),
    Guard(
        "a stalled worker looks healthy",
        "streams/worker.py",
        "behind.get(partition.partition) for",
        "False for",
        "test_health_fails_when_there_is_lag",
    ),
    Guard(
        "aborted records are read",
        "streams/kafka/transport.py",
        '"read_committed"',
        '"read_uncommitted"',
        "test_aborted_records_do_not_count",
    ),
    Guard(
        "gaps and a trailing marker hold the offsets back",
        "streams/kafka/transport.py",
        "assignment.state_value(partition).position",
        "start + len(records.get(partition, ()))",
        "test_aborted_records_do_not_count",
    ),
    Guard(
        "an exception in a timer ends the worker",
        "streams/worker.py",
        "await self._waiter.in_thread(chore)",
        "chore()",
        "test_redis_goes_down_and_comes_back",
    ),
    Guard(
        "the dead-letter producer's limit is below the input's",
        "streams/kafka/brokers.py",
        "max_request_size=MAX_EVENT_BYTES + RECORD_OVERHEAD,",
        "",
        "test_invalid_events_go_to_dead_letters",
    ),
    Guard(
        "Kafka's commits are ahead of a Redis that lost data",
        "streams/kafka/resume.py",
        "resume[partition] = reached[name]",
        "resume[partition] = high_water.get(name, 0)",
        "test_a_new_worker_resumes_from_redis",
    ),
    Guard(
        "a batch is written over a gap",
        "state/lua/write.lua",
        " or reached[partition] < span[1]",
        "",
        "test_a_batch_after_a_hole",
    ),
    Guard(
        "a retried call applies its increments twice",
        "state/lua/write.lua",
        "if #stale > 1 then return stale end",
        "",
        "test_a_call_that_redis_runs_twice",
    ),
    Guard(
        "two workers write one user's events at once",
        "state/photos/step.py",
        "self.plan.revisions[key] = user.revision",
        "pass",
        "test_writers_that_race",
    ),
    Guard(
        "a writer starves on a user that another keeps winning",
        "state/photos/writer.py",
        "_RACES_BEFORE_HOLDING = 2",
        "_RACES_BEFORE_HOLDING = 0",
        "test_a_writer_that_always_loses",
    ),
    Guard(
        "a script that fails half way keeps its earlier writes",
        "state/lua/write.lua",
        "local reached = {}\n",
        "local reached = {}\nfor p, s in pairs(plan.spans) do call('HSET', offsets, p, s[2]) end\n",
        "test_offsets_never_cover_an_earlier_step",
    ),
    Guard(
        "a full Redis refuses the script",
        "state/client.py",
        "    exceptions.OutOfMemoryError,\n",
        "",
        "test_a_full_redis_is_an_outage",
    ),
    Guard(
        "Kvrocks keeps the first part of a script that is killed",
        "state/kvrocks.py",
        "transaction=True",
        "transaction=False",
        "test_a_script_that_is_killed_half_way",
    ),
    Guard(
        "Redis applies half a script from a torn log, at its second start",
        "cli/local/redis.py",
        "client.bgrewriteaof()",
        "pass",
        "test_half_a_script_in_a_torn_log",
    ),
    Guard(
        "a script is not loaded again after NOSCRIPT",
        "state/connection.py",
        "return self._attempt(lambda: self._scripts[script](keys, args))",
        "known = self.__dict__.setdefault('known', set())\n"
        "        script in known or self.client.script_load(self._scripts[script].script)\n"
        "        known.add(script)\n"
        "        sha = self._scripts[script].sha\n"
        "        return self.client.evalsha(sha, len(keys), *keys, *args)",
        "test_the_same_code_runs_on_a_cluster",
    ),
    Guard(
        "Lua's unpack fails near 8,000 values",
        "state/lua/counters.lua",
        "local PART = 1000",
        "local PART = 100000",
        "test_more_values_than_lua_can_unpack",
    ),
    Guard(
        "a fold replaces a tag's entries that another has folded already",
        "state/lua/fold.lua",
        "or '')) == digest then",
        "or '')) then",
        "test_a_fold_loses_and_doubles_nothing",
    ),
    Guard(
        "a fold replaces a page's chunks that another has folded already",
        "state/lua/fold.lua",
        "token(chunks - 1)) == digest then",
        "token(chunks - 1)) then",
        "test_a_fold_loses_and_doubles_nothing",
    ),
    Guard(
        "tritonclient has no deadline",
        "inference/networks/triton.py",
        "client_timeout=self._deadline,",
        "",
        "test_a_frozen_server_is_an_outage",
    ),
    Guard(
        "BYTES need dtype=object",
        "inference/networks/triton.py",
        "np.array(images, dtype=object)",
        "np.array(images)",
        "test_triton_answers_as_the_embedded",
    ),
    Guard(
        "a request above max_batch_size is refused for good",
        "streams/images/pipeline.py",
        "MOST_IMAGES_A_REQUEST = 32",
        "MOST_IMAGES_A_REQUEST = 512",
        "test_the_largest_request_is_one_that_triton_takes",
    ),
    Guard(
        "Triton's Python backend garbles tensors under numpy 2",
        "cli/local/triton.py",
        '"numpy==1.26.4"',
        '"numpy>=2"',
        "test_triton_answers_as_the_embedded",
    ),
    Guard(
        "a script runs in a slot that is moving",
        "state/connection.py",
        "keys = list({str(command[1]) for command in commands})",
        "keys = [str(commands[0][1])]",
        "test_a_half_moved_slot",
    ),
    Guard(
        "connections stay with a demoted primary",
        "state/connection.py",
        "self.client.connection_pool.disconnect(inuse_connections=False)",
        "pass",
        "test_a_worker_follows_a_failover",
    ),
    Guard(
        "a version is published from a shard that was emptied",
        "state/lua/publish.lua",
        "call('ZADD', high_water, 'GT', offset, partition)",
        "",
        "test_the_published_graph_always_ends",
    ),
    Guard(
        "the high-water mark is lost with the last version",
        "refresh/loop.py",
        "raise_high_water(store.connection, store.prefix, self._high_water)",
        "pass",
        "test_a_refresher_remembers_the_last_offsets",
    ),
    Guard(
        "the log is cut under a refresher that is loading",
        "state/lua/write.lua",
        "if not is_followed then",
        "if true then",
        "test_a_load_outlasts_more_writes",
    ),
    Guard(
        "the stream is read again before the erasures are back",
        "streams/kafka/ledger.py",
        "    Writer(store).mark(markers)\n",
        "",
        "test_blocks_settings_and_erasures_survive",
    ),
    Guard(
        "a topic that was made anew is read from the old offsets",
        "streams/kafka/brokers.py",
        " {found.get('topic_id')}",
        "",
        "test_a_topic_made_anew_is_noticed",
    ),
    Guard(
        "a result and a delete of its photo are both counted",
        "state/lua/write.lua",
        " or redis.sha1hex(found) ~= record[3]",
        "",
        "test_a_result_and_a_delete_that_race",
    ),
    Guard(
        "an image is lost with the process that claimed it",
        "state/lua/claim.lua",
        "  call('ZADD', due, 0, member)\n",
        "",
        "test_a_claim_keeps_others_off",
    ),
    Guard(
        "one user's slow links take all of a host's turns",
        "streams/images/claims.py",
        "_USERS_SHARE_OF_A_HOST = 0.75",
        "_USERS_SHARE_OF_A_HOST = 9",
        "test_neither_a_slow_user_nor",
    ),
    Guard(
        "a batch that always fails passes for an outage",
        "monitor/health.py",
        "(self._waiter.refusing | down)",
        "set(self._waiter.outages)",
        "test_a_batch_that_keeps_failing",
    ),
    Guard(
        "a shard that is emptied while the ledger is read loses its erasures",
        "state/lua/swap.lua",
        "if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end",
        "",
        "test_a_shard_emptied_while_the_ledger",
    ),
    Guard(
        "verify takes a later photo for one of the moment",
        "refresh/verifying/photos.py",
        "_undone(live, changes) if changes else live",
        "live",
        "test_damage_is_found_exactly",
    ),
    Guard(
        "verify takes a later count for one of the moment",
        "refresh/verifying/tags.py",
        "head.sequence <= read_at[row]",
        "read_at[row] < 0",
        "test_damage_is_found_exactly",
    ),
    Guard(
        "verify undoes pairs that it never read",
        "refresh/verifying/pairs.py",
        "head.sequence <= read_at[page_of(pairs.first)]",
        "slice(None)",
        "test_damage_is_found_exactly",
    ),
    Guard(
        "an expired photo gets in behind the sweep",
        "state/lua/write.lua",
        "plan.expected_horizon and plan.expected_horizon ~= horizon",
        "false",
        "test_a_writer_hears_of_a_new_horizon",
    ),
    Guard(
        "a retraction that overtook its upload is forgotten",
        "state/photos/order.py",
        "                self._note_kept_out(event, before)\n",
        "",
        "test_an_upload_that_never_counted",
    ),
]


def judge(guard, tests=ROOT / "tests"):
    """A test that fails with the guard in place shows nothing by failing without it."""
    (holder,) = (p for p in tests.rglob("test_*.py") if f"def {guard.test}" in p.read_text())
    with tempfile.TemporaryDirectory() as folder:
        for package in PACKAGES:
            shutil.copytree(ROOT / package, Path(folder, "placegraph", package))
        shutil.copy(ROOT / "__init__.py", Path(folder, "placegraph"))

        def run_the_test():
            pytest = [sys.executable, "-P", "-m", "pytest", "-qx", "--timeout=300"]
            return subprocess.run(
                [*pytest, holder, "-k", guard.test],
                cwd=ROOT,
                env=os.environ | {"PYTHONPATH": folder},
                capture_output=True,
            )

        if run_the_test().returncode != 0:
            return "BROKEN"
        file = Path(folder, "placegraph", guard.file)
        file.write_text(file.read_text().replace(guard.code, guard.without))
        done = run_the_test()
    return "caught" if done.returncode == 1 and guard.test.encode() in done.stdout else "MISSED"


if __name__ == "__main__":
    unguarded = 0
    for guard in GUARDS:
        if all(word in guard.trap for word in sys.argv[1:]):
            verdict = judge(guard)
            unguarded += verdict != "caught"
            print(f"{verdict}  {guard.trap}", flush=True)
    sys.exit(bool(unguarded))
