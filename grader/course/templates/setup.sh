#!/usr/bin/env bash
set -euo pipefail
cd /autograder
apt-get update
apt-get install -y libseccomp2 python3-venv
python=python3
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  apt-get install -y python3.11 python3.11-venv
  python=python3.11
fi
"$python" -m venv venv
venv/bin/pip install -r source/requirements.txt
PYTHONPATH=source venv/bin/python -P -m grader.gradescope /autograder --prepare
