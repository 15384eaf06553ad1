#!/usr/bin/env bash
# Fails unless two results of cofactor fit --format csv agree to nine digits: same_fit.sh WANT GOT
# An estimate smaller than its standard error is measured against the error.
set -euo pipefail
awk -F, '
  function abs(x) { return x < 0 ? -x : x }
  function differ(a, b, scale) { if (a != b && abs(a - b) / scale > worst) worst = abs(a - b) / scale }
  FNR == 1 { next }
  { term = $0; sub(/,[^,]*,[^,]*,[^,]*,[^,]*$/, "", term) } # A term may hold commas.
  FILENAME == ARGV[1] { terms[++want] = term; estimates[want] = $(NF - 3); errors[want] = $(NF - 2); next }
  term != terms[++got] || $(NF - 3) $(NF - 2) !~ /^[-+.e0-9]+$/ { print "unexpected line: " $0; bad = 1; next }
  {
    differ(estimates[got], $(NF - 3), abs(estimates[got]) > errors[got] ? abs(estimates[got]) : errors[got])
    differ(errors[got], $(NF - 2), errors[got])
  }
  END {
    bad = bad || !want || got != want || worst > 1e-9
    printf "%s: %d of %d coefficients, largest relative difference %.1e\n", bad ? "DIFFERENT" : "Same fit", got, want, worst
    exit bad
  }' "$1" "$2"
