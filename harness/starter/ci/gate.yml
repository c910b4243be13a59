name: Agent gate

on:
  pull_request:
  merge_group:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # List react-harness there, pinned to a wheel or a git URL, with whatever your agent needs.
      - run: pip install -r requirements.txt
      - run: harness gate --base "$BASE" --html reports/gate.html --junit reports/gate.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: agent-gate
          path: reports/
