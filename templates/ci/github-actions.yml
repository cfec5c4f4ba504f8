# Copy to .github/workflows/spike.yml. It replays the newest evidence in a pull request against its code.
# Set the repository variable SPIKE_SOURCE to where pip gets spike: a git URL with a commit, or a wheel.
# --setup installs Python's and npm's packages. Any other toolchain must be on the machine already.
name: spike
on: pull_request
permissions:
  contents: read
jobs:
  replay:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The branch as it was judged, not a merge with its target.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install spike
        env:
          SPIKE_SOURCE: ${{ vars.SPIKE_SOURCE }}
        run: python -m pip install "${SPIKE_SOURCE:?Set the repository variable SPIKE_SOURCE}"
      - name: Replay the evidence
        env:
          TARGET: ${{ github.event.pull_request.base.sha }}
        run: |
          pin=$(git diff --no-renames --name-only --diff-filter=AM "$TARGET...HEAD" -- 'evidence/*/pin.json' | sort | tail -n 1)
          bundle=$(dirname "${pin:?This change adds no evidence; commit the folder that spike verdict wrote}")
          spike report "$bundle" --markdown >>"$GITHUB_STEP_SUMMARY"
          spike replay "$bundle" --repo . --setup --current-rules --yes
