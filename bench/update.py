"""Time updates of a maintained state beside a new fit, and check that undoing them gives the fit's answer.

usage: update.py BINARY [WORKLOAD] [--rows N...] [--scale F] [--seed S] [--runs N]
Each time is that of a whole process. The changes are CSV files of the largest table's rows: its last, and some from all over it.
The data and the state go under $BENCH_HOME or the temporary folder.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from workloads import WORKLOADS, generate

HOME = Path(os.environ.get("BENCH_HOME", Path(tempfile.gettempdir(), "cofactor-bench")))


def timed(*command: object) -> tuple[float, dict]:
    """Seconds, and the result."""
    start = time.perf_counter()
    done = subprocess.run([*map(str, command), "--format", "json"], capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr[:500])
    return seconds, json.loads(done.stdout)


def agree(got: dict, want: dict) -> bool:
    """Whether two fits are the same to a millionth of a standard error."""
    return got["rows"] == want["rows"] and all(
        a["term"] == b["term"] and math.isclose(a["estimate"], b["estimate"], rel_tol=1e-9, abs_tol=1e-6 * b["std_error"])
        for a, b in zip(got["coefficients"], want["coefficients"], strict=True))


def write_change(table: Path, rows: int, scattered: bool, out: Path) -> int:
    """Write some of a table's rows, and return how many."""
    total = duckdb.read_parquet(str(table)).shape[0]
    rows = min(rows, total // 10)
    step = total // rows if scattered else 1
    duckdb.execute(f"""SET enable_progress_bar = false;
                       COPY (SELECT * EXCLUDE file_row_number FROM read_parquet('{table}', file_row_number = true)
                       WHERE file_row_number >= {total - rows * step} AND file_row_number % {step} = 0) TO '{out}'""")
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("workload", nargs="?", default="retailer", choices=list(WORKLOADS))
    parser.add_argument("--rows", nargs="+", type=int, default=[10_000, 1_000_000])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=5)
    o = parser.parse_args()
    w = WORKLOADS[o.workload]
    folder = generate(w, HOME / "data", "parquet", o.scale, o.seed)
    table = max(folder.iterdir(), key=lambda file: file.stat().st_size)
    job = [w.formula, "--from", w.join, "--data", folder]
    fits = [timed(o.binary, "fit", *job) for _ in range(o.runs)]
    fit, want = statistics.median(seconds for seconds, _ in fits), fits[0][1]
    print(f"{'new fit':36} {fit * 1000:8.0f} ms")
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        state, change = Path(scratch, "state"), Path(scratch, "change.csv")
        seconds, got = timed(o.binary, "update", state, *job)
        print(f"{'start':36} {seconds * 1000:8.0f} ms   {sum(file.stat().st_size for file in state.iterdir()) / 1e6:.0f} MB", flush=True)
        for wanted in o.rows:
            for scattered in (False, True):
                rows = write_change(table, wanted, scattered, change)
                times: dict[str, list[float]] = {"delete": [], "insert": []}
                for _ in range(o.runs):
                    for verb, all_seconds in times.items():
                        seconds, got = timed(o.binary, "update", state, f"--{verb}", f"{table.stem}={change}")
                        all_seconds.append(seconds)
                # Only the first delete finds its rows among the first ones; the later find them where they were inserted.
                for name, seconds in (("delete old", times["delete"][0]), ("delete new", statistics.median(times["delete"][1:] or times["delete"])),
                                      ("insert", statistics.median(times["insert"]))):
                    print(f"{name:10} {rows:10,} {'scattered' if scattered else 'adjacent':14} {seconds * 1000:8.0f} ms {fit / seconds:6.1f}x"
                          f" {rows / seconds:12,.0f} rows/s", flush=True)
    if not agree(got, want):
        print("WRONG: the state's fit differs from the new one")
    return int(not agree(got, want))


if __name__ == "__main__":
    sys.exit(main())
