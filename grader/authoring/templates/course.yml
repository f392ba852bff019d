name: Course

on: [push, pull_request]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install grade
        env:
          GRADE_SOURCE: ${{ vars.GRADE_SOURCE || 'INSTALLED_FROM' }}
        run: pip install "${GRADE_SOURCE:?Set the repository variable GRADE_SOURCE to the git URL of grade}"
      - run: grade verify
