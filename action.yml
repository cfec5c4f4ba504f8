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
  token:
    description: Reads the pull request's labels in a merge queue, whose event does not hold them.
    default: ${{ github.token }}
outputs:
  verdict:
    description: ship or kill. Empty if spike could not judge.
    value: ${{ steps.review.outputs.verdict }}
  kind:
    description: fix, refactor, tests, dependencies or no-code. Empty if the change is none of these.
    value: ${{ steps.review.outputs.kind }}
  evidence:
    description: The path of the evidence folder.
    value: ${{ steps.review.outputs.evidence }}
  summary:
    description: The path of the report in Markdown.
    value: ${{ steps.review.outputs.summary }}
  annotations:
    description: The path of the findings as workflow commands.
    value: ${{ steps.review.outputs.annotations }}
  sarif:
    description: The path of the findings as SARIF.
    value: ${{ steps.review.outputs.sarif }}
runs:
  using: composite
  steps:
    # spike gets a Python of its own and stays off PATH, so that the project's tests run with the project's.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install spike
      shell: bash
      env:
        SPIKE_PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$SPIKE_PYTHON" -I -m venv "$RUNNER_TEMP/spike-venv"
        "$RUNNER_TEMP/spike-venv/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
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
