# Copy to .github/workflows/spike-review.yml. It judges each pull request, a fork's too, and needs no secret.
name: spike review
on:
  pull_request:
    # A label such as spike-allow:no-red-test waives a rule, so a change of labels starts a new review.
    types: [opened, reopened, synchronize, labeled, unlabeled]
  # Without this, a merge queue would wait for ever for a required check.
  merge_group:
permissions:
  contents: read
  # For the comment. With `read`, the verdict is only in the job's summary.
  pull-requests: write
jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      # Install your project and its test runner here.
      # Then name the repository that you get spike from, and a commit of it.
      - uses: YOUR_ORG/spike@COMMIT
