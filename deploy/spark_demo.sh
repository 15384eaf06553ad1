#!/usr/bin/env bash
# Fits the example with spark_fit.py on a local Spark, and compares it with a fit on one machine.
# Needs cofactor and spark-submit on PATH.
set -euo pipefail
here=$(dirname "$0") work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cofactor example "$work/shop" >/dev/null
job=(--job "$work/shop/job.yaml" --where "region <> 'west'")
cofactor fit "${job[@]}" --format csv >"$work/want.csv"
SPARK_LOCAL_IP=127.0.0.1 spark-submit --master 'local[2]' --conf spark.ui.enabled=false --conf spark.log.level=WARN \
  "$here/spark_fit.py" --shards 5 --format csv -- "${job[@]}" | tee "$work/got.csv"
"$here/same_fit.sh" "$work/want.csv" "$work/got.csv"
