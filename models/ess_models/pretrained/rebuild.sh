#!/bin/sh
# Rebuilds the shipped model from simulated tissue. Needs `ess` on the PATH; an argument names
# another place to write it.
set -eu
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
# A seed that nobody would pick by hand, so that users' simulated cohorts share no patient with it.
ess simulate --patients 500 --seed 650330760 --out "$scratch/cohort.csv"
ess train "$scratch/cohort.csv" --out "${1:-$(dirname "$0")/simulated-colon.ess}"
