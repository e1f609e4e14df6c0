#!/usr/bin/env bash
# Installs Runnel into a fresh virtual environment outside the checkout, and tests it there.
#
#   tests/python/check.sh [PYTHON [REQUIREMENT...]]
#
# By default it is a wheel of the checkout, in the linters' Python. A requirement may be a git URL
# of Runnel, in place of that wheel, or tensorflow, which one test needs.
set -euo pipefail

root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../..
tools=$("$root/third_party/install_prefix.sh" "$root/tools/lint_packages.txt")/bin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${1:-$tools/python}" -m venv "$scratch/venv"
cd "$scratch"
export PATH=$scratch/venv/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1

requirements=("${@:2}")
if [[ ${requirements[*]} != *git+* ]]; then
  pip wheel --quiet --no-deps "$root"
  requirements+=(./runnel-*.whl)
fi
pip install --quiet "${requirements[@]}"

cp "$root"/tests/python/*.py .
FIXTURES=$root/tests/fixtures python -m unittest runnel_test
"$tools/mypy" --python-executable venv/bin/python --strict --no-error-summary typed_use.py
# Python's own symbols are the only ones that the oldest Linux may lack.
lacking=$("$root/tools/oldest_linux" --link venv/lib/python3.*/site-packages/runnel/_native.so || true)
if grep -Ev 'undefined symbol: _?Py|^$' <<<"$lacking"; then exit 1; fi
echo "PASSED: the Python package"
