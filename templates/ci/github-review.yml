# Copy to .github/workflows/spike-review.yml. It judges each pull request, and needs no secret.
# Set the repository variable SPIKE_SOURCE to where pip gets spike: a git URL with a commit, or a wheel.
# A fork's request may get no variables; for those, write the source here.
name: spike review
on: pull_request
permissions:
  contents: read
jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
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
      # Install your project and its test runner here.
      - name: Review the change
        env:
          TARGET: ${{ github.event.pull_request.base.sha }}
        run: |
          status=0
          spike review "$TARGET..HEAD" --thin --out "$RUNNER_TEMP/evidence" || status=$?
          if [ "$status" -le 1 ]; then
            spike report "$RUNNER_TEMP/evidence" --markdown >>"$GITHUB_STEP_SUMMARY"
            spike report "$RUNNER_TEMP/evidence" --annotations github
          fi
          exit "$status"
