"""Fit a regression over a join on Spark: each task scans one shard, and the driver merges them and fits.

The arguments after -- are those of `cofactor scan`. Every executor must see the files that they name, at the same paths:

    spark-submit spark_fit.py --shards 16 -- --job /data/shop/job.yaml
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pyspark import SparkConf, SparkContext, SparkFiles


def scan(program: str, arguments: list[str], shard: int, shards: int) -> bytes | str:
    """Return one shard's matrix, or cofactor's account of what is wrong. Raise if it was killed, so that Spark tries again."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "shard.cof")
        command = [SparkFiles.get(program), "scan", f"--shard={shard}/{shards}", f"--out={out}", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode in (1, 2):
            return done.stderr
        if done.returncode != 0:
            raise RuntimeError(f"shard {shard} ended with status {done.returncode}: {done.stderr}")
        return out.read_bytes()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shards", type=int, help="how many tasks to run (default: Spark's parallelism)")
    parser.add_argument("--cofactor", default="cofactor", help="the program, which is sent to the executors (default: the one on PATH)")
    parser.add_argument("--format", choices=["text", "json", "csv"], default="text", help="how to write the result")
    parser.add_argument("--out", help="keep the merged matrix in this file, for cofactor fit --summary")
    parser.add_argument("scan", nargs="+", help="the formula and flags of cofactor scan")
    options = parser.parse_args()
    if options.shards is not None and options.shards < 1:
        parser.error("--shards must be at least 1")
    found = shutil.which(options.cofactor)
    if found is None:
        parser.error(f"there is no program {options.cofactor}; give its path with --cofactor")
    program = Path(found).resolve()

    with SparkContext(conf=SparkConf().setIfMissing("spark.app.name", "cofactor")) as spark:
        spark.addFile(str(program))
        shards = options.shards or spark.defaultParallelism
        arguments = [f"--threads={spark.getConf().get('spark.task.cpus', '1')}", *options.scan]
        matrices = spark.parallelize(range(shards), shards).map(lambda shard: scan(program.name, arguments, shard, shards)).collect()

    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{shard}.cof") for shard in range(shards)]
        for file, matrix in zip(files, matrices, strict=True):
            if isinstance(matrix, str):
                sys.stderr.write(matrix)
                return 1
            file.write_bytes(matrix)
        merged = options.out or Path(folder, "all.cof")
        merge = subprocess.run([program, "merge", f"--out={merged}", *files], stderr=subprocess.PIPE, check=False)
        if merge.returncode != 0:  # Otherwise it has only warnings, which fit repeats.
            sys.stderr.buffer.write(merge.stderr)
            return merge.returncode
        return subprocess.run([program, "fit", f"--summary={merged}", f"--format={options.format}"], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
