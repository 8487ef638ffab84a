"""The tracker on a throwaway PostgreSQL, durable as by default, at `scale.huge` issues."""

import random
import sys
from contextlib import ExitStack
from itertools import count

from store.home import Home
from store.model.actors import Caller
from tests.bench import generate
from tests.bench.harness import Row, interleaved, p50, p95, samples, timed
from tests.bench.service import delivery_lag, throughput
from tests.bench.writes import fleet_write
from tests.support import postgres
from tests.support.calling import Client
from tests.support.serving import serving_apart

SETTINGS = ("shared_buffers=1GB", "max_wal_size=4GB", "wal_level=minimal", "max_wal_senders=0")


def rows(scale):
    if reason := postgres.why_unavailable():
        print(f"skipped: {reason}", file=sys.stderr)
        return
    with postgres.throwaway_cluster(SETTINGS) as cluster, ExitStack() as stack:
        small, huge = (Home(scale.empty_home().folder, cluster.new_store()) for _ in "ab")
        loading = timed(lambda: load(cluster, small, huge, scale))
        yield Row(f"Loading {scale.huge:,} issues, mostly by copying rows", loading / 1000, "s")

        trackers = [stack.enter_context(home.open_tracker()) for home in (small, huge)]
        writes = [fleet_write(tracker) for tracker in trackers]
        bare = bare_transaction(stack, cluster)
        floor, few, many = map(p95, interleaved(bare, *writes, count=2000, warm_up=50))
        yield Row("A bare five-row PostgreSQL transaction, p95", floor, "ms")
        yield Row(f"A durable write at {scale.huge:,} issues, p95", many, "ms", 3 * floor)
        yield Row(f"The same, over {scale.small:,} issues", many / few, "×", 1.5)
        yield from reads(Client(trackers[1], Caller.named("lark")), scale.huge)

        services = [stack.enter_context(serving_apart(huge)) for _ in range(3)]
        yield Row("Creates through 3 services, 32 writers at once", throughput(services, 32), "/s")
        lag = delivery_lag(services, 100, trackers[1], writes[1])
        yield Row("A commit at 100 subscribers of 3 services, p95", p95(lag), "ms")


def reads(lark, issues):
    rng, rare = random.Random(4), generate.VOCABULARY[-1]
    for name, read in {
        "get_issue": lambda: lark.get_issue(id=f"LOCAL-{rng.randint(1, issues)}"),
        "A page of issues": lark.list_issues,
        "A page by project and label": lambda: lark.list_issues(project="Project 3", label="bug"),
        "A page of the ready queue": lark.list_ready_issues,
        "A search for a rare word": lambda: lark.search_issues(query=rare),
        "A search for two common words": lambda: lark.search_issues(query="cache timeout"),
    }.items():
        yield Row(f"{name}, median", p50(samples(read, 20, warm_up=8)), "ms")


def bare_transaction(stack, cluster):
    import psycopg

    db, serial = stack.enter_context(psycopg.connect(cluster.new_store())), count()
    for table in range(5):
        db.execute(f"CREATE TABLE t{table} (id TEXT PRIMARY KEY, data TEXT)")
    db.commit()

    def commit():
        for table in range(5):
            db.execute(f"INSERT INTO t{table} VALUES (%s, %s)", (str(next(serial)), "x" * 1300))
        db.commit()

    return commit


def load(cluster, small, huge, scale):
    for home in (small, huge):
        generate.fill(home, scale.small)
    cluster.sql(copying(cluster, huge.database_url, scale), huge.database_url)
    cluster.sql("VACUUM ANALYZE")
    cluster.sql("CHECKPOINT")


def copying(cluster, url, scale):
    """SQL that multiplies the issues, their labels, comments and words, under new ids and keys.

    The chains do not grow with them, but they are only ever appended to.
    """
    tables = "'issues', 'issue_labels', 'issues_word_index', 'comments', 'comments_word_index'"
    indexes = cluster.sql(
        "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = current_schema() "
        f"AND tablename IN ({tables}) AND indexdef NOT LIKE '%UNIQUE%'",
        url,
    )
    size, copies = scale.small, f"generate_series(1, {scale.huge // scale.small - 1}) AS copy"
    num, new_id = f"num + copy * {size}", "md5({} || copy)::uuid::text".format
    number = f"substr(key, 7)::int + copy * {size}"
    kept = (
        "home, urgency, open, archived, workable, created_at, updated_at, status_id, stage, "
        "team_id, assignee_id, creator_id"
    )
    return f"""
        SET maintenance_work_mem = '512MB';
        DROP INDEX {", ".join(name for name, _ in indexes)};
        INSERT INTO issues (num, id, key, data, {kept}) OVERRIDING SYSTEM VALUE
            SELECT {num}, {new_id("id")}, 'local-' || {number}, replace(
                replace(data, id, {new_id("id")}), upper(key), 'LOCAL-' || {number}
            ), {kept} FROM {copies}, issues;
        INSERT INTO comments (num, id, target_id, data, home, created_at, updated_at)
            OVERRIDING SYSTEM VALUE
            SELECT {num}, {new_id("id")}, {new_id("target_id")}, replace(
                replace(data, id, {new_id("id")}), target_id, {new_id("target_id")}
            ), home, created_at, updated_at FROM {copies}, comments;
        INSERT INTO issue_labels SELECT {new_id("id")}, value FROM {copies}, issue_labels;
        INSERT INTO audit_entities SELECT {new_id("id")}, seq FROM {copies}, audit_entities;
        INSERT INTO issues_word_index SELECT {num}, words FROM {copies}, issues_word_index;
        INSERT INTO comments_word_index SELECT {num}, words FROM {copies}, comments_word_index;
        SELECT setval('issues_num_seq', {scale.huge}), setval('comments_num_seq', {scale.huge});
        UPDATE counters SET value = {scale.huge} WHERE name = 'LOCAL';
        {"; ".join(definition for _, definition in indexes)}
    """
