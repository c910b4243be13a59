name: Agent drift

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # List react-harness there, pinned to a wheel or a git URL, with whatever your agent needs.
      - run: pip install -r requirements.txt
      - run: harness drift --max-cost 5 --html reports/drift.html
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: agent-drift
          path: reports/
