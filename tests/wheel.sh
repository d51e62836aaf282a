#!/bin/sh
# Builds the wheel, installs it as a stranger would, and uses it outside the checkout.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv venv
export PIP_DISABLE_PIP_VERSION_CHECK=1
venv/bin/pip wheel --quiet --no-deps "$checkout"
venv/bin/pip install --quiet -c "$checkout/constraints.txt" ./*.whl

venv/bin/ess demo
venv/bin/ess simulate --patients 40 --out cohort.csv
venv/bin/ess evaluate cohort.csv --method pca-svm --out report
for file in report/report.html venv/share/ess-daemon/firmware/main.c \
    venv/share/ess-daemon/systemd/ess-daemon.service venv/lib/*/*/ess_daemon/console/static; do
    test -e "$file" || { echo "missing: $file"; exit 1; }
done
