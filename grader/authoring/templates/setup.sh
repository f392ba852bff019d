#!/usr/bin/env bash
set -euo pipefail
cd /autograder
apt-get update
apt-get install -y libseccomp2 python3-venv
python3 -m venv venv
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  # Ubuntu 22.04's own python3.11 is a release candidate, so uv fetches a released one.
  venv/bin/pip install uv
  UV_PYTHON_INSTALL_DIR=/autograder/python venv/bin/uv python install --no-bin 3.12
  python/cpython-3.12.*/bin/python3 -m venv --clear venv
fi
venv/bin/pip install -r source/requirements.txt
PYTHONPATH=source venv/bin/python -P -m grader.gradescope /autograder --prepare
