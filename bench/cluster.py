"""Measure a cluster on this machine beside one process: time, a tiny job's round trip, and memory.

usage: cluster.py BINARY [--runs N] [--keys N]
It uses loopback ports 7170 and 7171, and reads peak memory from /proc.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from race import HOME
from workloads import WORKLOADS, generate

COORDINATOR, GOSSIP = "127.0.0.1:7170", "127.0.0.1:7171"
REMOTE = ["--coordinator", COORDINATOR]


@contextmanager
def cluster(binary: str, workers: int, *flags: str) -> Iterator[list[int]]:
    """Run a coordinator and workers, and give the workers' process ids."""
    with tempfile.TemporaryDirectory() as state:
        commands = [["coordinator", "--state", state, "--listen", COORDINATOR, "--gossip", GOSSIP], *[["worker", "--join", GOSSIP, *flags]] * workers]
        members = [subprocess.Popen([binary, *command, "--log-level", "error"]) for command in commands]
        try:
            for _ in range(100):
                time.sleep(0.1)
                if subprocess.run([binary, "workers", *REMOTE], capture_output=True, check=False).stdout.count(b"ready") == workers:
                    break
            yield [member.pid for member in members[1:]]
        finally:
            for member in members:
                member.terminate()
                member.wait()


def fit(binary: str, *flags: str) -> tuple[float, float, list[float]]:
    """Seconds, the process's peak MB, and the estimates."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", binary, "fit", "--format", "json", *flags], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024, [c["estimate"] for c in json.loads(done.stdout)["coefficients"]]


def agree(got: list[float], want: list[float]) -> None:
    if any(abs(g - w) > 1e-7 * abs(w) for g, w in zip(got, want, strict=True)):
        raise SystemExit(f"the cluster's answer differs: {got} against {want}")


def times(binary: str, runs: int) -> None:
    w = WORKLOADS["retailer"]
    job = [w.formula, "--from", w.join, "--data", str(generate(w, HOME / "data", "parquet"))]
    with cluster(binary, 2, "--threads", "1", "--root", str(HOME)):
        for mode in ["split", "hash"]:
            pairs = [(fit(binary, *job, "--threads", "2"), fit(binary, *job, *REMOTE, "--partition", mode)) for _ in range(runs)]
            agree(pairs[0][1][2], pairs[0][0][2])
            alone, together = (statistics.median(run[0] for run in side) for side in zip(*pairs))
            print(f"retailer, {mode}: one process {alone:.2f} s, two one-thread workers {together:.2f} s, {together / alone:.2f}x", flush=True)
        tiny = ["--job", str(Path(__file__).parent.parent / "examples/shop/job.yaml"), *REMOTE]
        print(f"the example's round trip, with upload: {1000 * statistics.median(fit(binary, *tiny)[0] for _ in range(21)):.0f} ms", flush=True)


def two_large_tables(keys: int, skewed: str) -> Path:
    """Tables a and b, with sparse 64-bit keys. In those that `skewed` names, one more key holds a third of the rows."""
    folder = HOME / "data" / f"large-{keys}-{skewed or 'even'}"
    folder.mkdir(parents=True, exist_ok=True)
    for table, copies, column in [("a", 2, "y"), ("b", 1, "x")]:
        if not (file := folder / f"{table}.parquet").exists():
            key = f"CASE WHEN i % 3 = 2 THEN -1 ELSE (i // 3 * 2 + i % 3) % {keys} END" if table in skewed else f"i % {keys + 1} - 1"
            duckdb.sql(f"""COPY (SELECT (hash({key}) >> 1)::BIGINT AS k, (hash(i, '{column}') % 1000 + ({key}) % 97) / 10 AS {column}
                           FROM range({keys * copies * 3 // 2 if table in skewed else keys * copies}) r(i)) TO '{file}.draft' (FORMAT parquet)""")
            Path(f"{file}.draft").rename(file)
    return folder


def memory(binary: str, keys: int) -> None:
    for skewed in ["", "a", "ab"]:
        job = ["y ~ x", "--from", "a JOIN b USING (k)", "--data", str(two_large_tables(keys, skewed))]
        seconds, alone, want = fit(binary, *job)
        with cluster(binary, 4, "--threads", "1", "--root", str(HOME)) as pids:
            together, _, got = fit(binary, *job, *REMOTE, "--partition", "hash")
            peak = max(int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) for pid in pids) / 1024
        agree(got, want)
        print(f"{keys} keys, heavy key in {' and '.join(skewed) or 'neither'}: one process {alone:.0f} MB in {seconds:.1f} s, "
              f"the largest of four workers {peak:.0f} MB in {together:.1f} s, {peak / alone:.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--keys", type=int, default=20_000_000)
    o = parser.parse_args()
    times(o.binary, o.runs)
    memory(o.binary, o.keys)


if __name__ == "__main__":
    main()
