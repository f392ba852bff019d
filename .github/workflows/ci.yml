name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, python: "3.11" }
          - { os: ubuntu-latest, python: "3.13" }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/run

  slow:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11" # the lowest versions that we allow have wheels for it
      - name: Install Wine and the tools that build its Python
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends wine wine64 gcc-mingw-w64-x86-64-win32 poppler-utils
          "$CONDA/bin/conda" create -y -p "$RUNNER_TEMP/mamba" --override-channels -c conda-forge micromamba
          sudo ln -s "$RUNNER_TEMP/mamba/bin/micromamba" /usr/local/bin/
      - run: python -m venv .venv && .venv/bin/pip install -e ".[test]"
      - run: .venv/bin/pytest -m slow -rs

  # test_platforms.py grades the example class, and compares each grade with the one that Linux gives.
  platforms:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, also: tests/execute/test_macos.py }
          - { os: windows-latest }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install in a virtual environment, as an instructor does
        run: |
          python -m venv .venv
          programs=$([ -d .venv/Scripts ] && echo Scripts || echo bin)
          ".venv/$programs/python" -m pip install -e ".[test]"
          echo "$GITHUB_WORKSPACE/.venv/$programs" >> "$GITHUB_PATH"
      - run: pytest -m "" -rs tests/execute/test_platforms.py ${{ matrix.also }}
      - run: pytest tests/test_{collect,gradebook,matchers,typed}.py
        if: ${{ !cancelled() }}
