#!/usr/bin/env python3
"""Records what a release promises to keep, in tests/fixtures/releases/VERSION: its API, a database that it filled, and
what it answered from that database. CONTRIBUTING.md says when to run it.
"""
import argparse
import contextlib
import datetime
import gzip
import json
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import freeze_story as story

ROOT = pathlib.Path(__file__).resolve().parent.parent
TOOLS = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache") / "podberth/tools/bin"
# Whoever runs this may have a real server or database in the environment.
ENVIRONMENT = {
    name: value for name, value in os.environ.items()
    if name == "PODBERTH_POSTGRES_BIN" or not name.startswith(("PODBERTH_", "OTEL_", "PG", "DATABASE_URL"))
}
# The work in the background goes at the pace of pruning.
PRUNE_OFTEN = ["--prune-every", "100ms"]
KEEP_EVERYTHING = ["--keep-all", "36500d", *PRUNE_OFTEN]
EVENT_FACTS = ["kind", "time", "finding.id", "finding.code", "finding.severity"]


def run(*command: str, text: str = "", statuses: tuple[int, ...] = (0,)) -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, cwd=ROOT, env=ENVIRONMENT, check=False)
    if done.returncode not in statuses:
        sys.exit(f"error: {shlex.join(command)} ended with status {done.returncode}\n{done.stderr}")
    return done.stdout


class Server:
    """A running server, and the programs of its private Postgres."""

    def __init__(self, binary: str, url: str, data: pathlib.Path) -> None:
        self.binary, self.url, self.socket = binary, url, data / "postgres"
        # Postgres notes its own path here, and pg_dump must be no older than it.
        started_as = (self.socket / "data/postmaster.opts").read_text().split(' "')[0]
        self.programs = pathlib.Path(started_as).parent

    def command(self, args: list[str]) -> list[str]:
        return [self.binary, *args, "--server", self.url, "-o", "json"]

    def ask(self, args: list[str], text: str = "") -> Any:
        return json.loads(run(*self.command(args), text=text, statuses=(0, 1)))

    def postgres(self, program: str, *args: str) -> str:
        return run(str(self.programs / program), "-h", str(self.socket), "-U", "podberth", "-d", "postgres", *args)

    def column(self, query: str) -> list[str]:
        return self.postgres("psql", "-XAtc", query).splitlines()


@contextlib.contextmanager
def serve(binary: str, data: pathlib.Path, flags: list[str]) -> Iterator[Server]:
    command = [binary, "serve", "--listen", "127.0.0.1:0", "--data-dir", str(data), *flags]
    quiet = ENVIRONMENT | {"RUST_LOG": "warn"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=quiet) as process:
        try:
            line = process.stdout.readline() if process.stdout else ""
            if not line.startswith("listening on "):
                sys.exit("error: the server did not start")
            yield Server(binary, line.split()[-1], data)
        finally:
            process.terminate()


def pick(value: Any, path: str) -> Any:
    """What lies at a dotted path, in each element of any list on the way, as in tests/integration/promises.rs."""
    if not path or value is None:
        return value
    if isinstance(value, list):
        return [pick(element, path) for element in value]
    field, _, rest = path.partition(".")
    return pick(value.get(field), rest)


def facts(answer: Any, paths: list[str]) -> dict[str, Any]:
    return {path: pick(answer, path) for path in paths}


def wait_for(server: Server, query: str, failure: str) -> None:
    for _ in range(300):
        if server.column(query):
            return
        time.sleep(0.2)
    sys.exit(f"error: {failure}")


def fill(server: Server) -> str:
    """Gives the cursor from before the first finding."""
    cursor = str(server.ask(["history", "findings"])["cursor"])
    for cluster, path, taken_at, objects in story.ingests():
        text = "".join(json.dumps(it) + "\n" for it in objects)
        server.ask(["ingest", path, "--cluster", cluster, "--taken-at", taken_at, "--example"], text)
    # It waits for the reviews, and pruning leaves a snapshot that has had none.
    server.ask(["history", "findings"])
    # Nor does it touch those that an incident is still to be read from.
    wait_for(server, "SELECT 1 FROM turns HAVING count(due_since) = 0", "the incidents were not looked into")
    return cursor


def prune(binary: str, data: pathlib.Path) -> None:
    flags = [*PRUNE_OFTEN]
    for flag, since in story.KEPT_SINCE.items():
        age = datetime.datetime.fromisoformat(story.NEWEST) - datetime.datetime.fromisoformat(since)
        flags += [flag, f"{age.total_seconds():.0f}s"]
    with serve(binary, data, flags) as server:
        # The readings go last.
        wait_for(server, "SELECT 1 FROM reviews WHERE gauges_from IS NOT NULL", "nothing was pruned")


def record(server: Server, cursor: str) -> dict[str, Any]:
    for what, query in story.MUST_HOLD.items():
        if not server.column(query):
            sys.exit(f"error: the database holds no {what}")
    answers = []
    for line, paths in story.questions(server.column("SELECT id FROM snapshots ORDER BY id")):
        answers.append({"command": line, "facts": facts(server.ask(shlex.split(line)), paths)})
    watch = server.command(["history", "findings", "--watch", "--cursor", cursor])
    count = len(server.column("SELECT id FROM finding_events"))
    with subprocess.Popen(watch, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        # The first message has only a cursor.
        messages = [json.loads(line) for _, line in zip(range(1 + count), process.stdout or [])][1:]
        process.terminate()
    return {"answers": answers, "cursor": cursor, "events": [facts(it["event"], EVENT_FACTS) for it in messages]}


def dump(server: Server) -> bytes:
    """Plain SQL, without psql's own commands and the settings that only some versions of Postgres know."""
    sql = server.postgres("pg_dump", "--no-owner", "--no-privileges", "--encoding=UTF8", "--rows-per-insert=1000")
    unportable = r"^(\\(un)?restrict \w+|SET (?!client_encoding|standard_conforming_strings)\w+ = [^;\n]*;)\n"
    return gzip.compress(re.sub(unportable, "", sql, flags=re.MULTILINE).encode(), mtime=0)


def one_to_a_line(recorded: dict[str, Any]) -> str:
    def show(value: Any) -> str:
        return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]" if isinstance(value, list) else json.dumps(value)

    return "{" + ",\n".join(f'"{key}": {show(value)}' for key, value in recorded.items()) + "}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="podberth, built from this checkout")
    parser.add_argument("--replace", action="store_true", help="record again a version that has not been released")
    args = parser.parse_args()
    binary = os.path.abspath(shutil.which(args.binary) or sys.exit(f"error: {args.binary} is not a program"))
    buf = shutil.which("buf", path=f"{TOOLS}{os.pathsep}{os.environ['PATH']}")
    if not buf:
        sys.exit("error: there is no buf; run `scripts/install-tools clients`")
    folder = ROOT / "tests/fixtures/releases" / run(binary, "--version").split()[-1]
    if folder.exists() and not args.replace:
        sys.exit(f"error: {folder} exists. Raise the version in Cargo.toml, or give --replace if it was never released")

    with tempfile.TemporaryDirectory() as scratch:
        data, api = pathlib.Path(scratch) / "data", pathlib.Path(scratch) / "api.binpb"
        run(buf, "build", "--exclude-source-info", "--output", str(api))
        # It is for a cluster that does not exist, so it has a place in the log and nothing is ever posted.
        notice = {"name": "platform", "url": "http://127.0.0.1/", "format": "slack", "clusters": ["none"]}
        chat = pathlib.Path(scratch) / "chat.yaml"
        chat.write_text(json.dumps({"notices": [notice]}))
        with serve(binary, data, [*KEEP_EVERYTHING, "--chat-file", str(chat)]) as server:
            cursor = fill(server)
        prune(binary, data)
        with serve(binary, data, KEEP_EVERYTHING) as server:
            answers, database = one_to_a_line(record(server, cursor)), dump(server)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(api, folder / "api.binpb")
    (folder / "database.sql.gz").write_bytes(database)
    (folder / "answers.json").write_text(answers)
    print(f"wrote {folder.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
