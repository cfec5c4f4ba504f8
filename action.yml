name: spike review
description: Judges a pull request by running its tests on the old code and on the new, and answers ship or kill.
inputs:
  args:
    description: More options for `spike review`, quoted as in a shell. Nothing in them is expanded.
    default: ""
  challenger:
    description: >-
      Writes counter-tests against the change. It is claude, codex or gemini, with `:MODEL` if wanted, whose key must be
      in the step's environment; or a shell command.
    default: ""
  working-directory:
    description: The folder of the checkout to run in.
    default: .
  comment:
    description: "Whether to keep one comment on the pull request up to date. That needs `pull-requests: write`."
    default: "true"
  token:
    description: Writes that comment, and reads the pull request's labels in a merge queue, whose event does not hold them.
    default: ${{ github.token }}
outputs:
  verdict:
    description: ship or kill. Empty if spike could not judge.
    value: ${{ steps.review.outputs.verdict }}
  kind:
    description: fix, refactor, tests, dependencies or no-code. Empty if the change is none of these.
    value: ${{ steps.review.outputs.kind }}
  evidence:
    description: The path of the evidence folder. It leaves the base out, so its replay needs `--repo`.
    value: ${{ steps.review.outputs.evidence }}
  summary:
    description: The path of the report in Markdown.
    value: ${{ steps.review.outputs.summary }}
  annotations:
    description: The path of the findings as workflow commands. GitHub keeps ten of each level, so the tenth lists the rest.
    value: ${{ steps.review.outputs.annotations }}
  sarif:
    description: The path of the findings as SARIF.
    value: ${{ steps.review.outputs.sarif }}
runs:
  using: composite
  steps:
    - id: install
      name: Install spike
      shell: bash
      run: |
        bash "$GITHUB_ACTION_PATH/action/install.sh"
    # Unlike those of setup-python, uv's Pythons start in a `container:` job too.
    - id: uv
      if: steps.install.outputs.needs-uv == 'true'
      uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      with:
        version: latest-known
        working-directory: ${{ runner.temp }}
        ignore-empty-workdir: true
        enable-cache: false
        add-problem-matchers: false
    - name: Install spike with uv
      if: steps.install.outputs.needs-uv == 'true'
      shell: bash
      env:
        SPIKE_UV: ${{ steps.uv.outputs.uv-path }}
      run: |
        bash "$GITHUB_ACTION_PATH/action/install.sh"
    - name: Set up the sandbox
      shell: bash
      run: |
        "$RUNNER_TEMP/spike-venv/bin/python" -I "$GITHUB_ACTION_PATH/action/steps.py" sandbox
    # A step of its own, so that the token is not in the environment of the change's code.
    - id: request
      name: Read the pull request
      shell: bash
      env:
        SPIKE_TOKEN: ${{ inputs.token }}
      run: |
        "$RUNNER_TEMP/spike-venv/bin/python" -I "$GITHUB_ACTION_PATH/action/steps.py" request
    - id: challenger
      name: Set up the challenger
      shell: bash
      env:
        SPIKE_CHALLENGER: ${{ inputs.challenger }}
      run: |
        "$RUNNER_TEMP/spike-venv/bin/python" -I "$GITHUB_ACTION_PATH/action/steps.py" challenger
    - id: review
      name: Review the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SPIKE_REQUEST: ${{ steps.request.outputs.request }}
        SPIKE_CHALLENGER: ${{ steps.challenger.outputs.challenger }}
        SPIKE_ARGS: ${{ inputs.args }}
      run: |
        "$RUNNER_TEMP/spike-venv/bin/python" -I "$GITHUB_ACTION_PATH/action/steps.py" review
    # It follows a kill too. Only this step and the one that reads the labels have the token.
    - name: Comment on the pull request
      if: ${{ !cancelled() && steps.request.outcome == 'success' && inputs.comment == 'true' }}
      shell: bash
      env:
        SPIKE_TOKEN: ${{ inputs.token }}
        SPIKE_EVIDENCE: ${{ steps.review.outputs.evidence }}
        SPIKE_FOLDER: ${{ inputs.working-directory }}
      run: |
        "$RUNNER_TEMP/spike-venv/bin/python" -I "$GITHUB_ACTION_PATH/action/steps.py" comment
