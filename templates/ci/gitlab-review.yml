# Add to .gitlab-ci.yml. It judges each merge request, and needs no secret.
# Set SPIKE_SOURCE to where pip gets spike: a git URL with a commit, or a wheel.

# Without workflow rules, jobs that have no rules are left out of a merge request's pipeline, which then passes without
# them. If you have a workflow already, keep yours, and let it admit merge_request_event.
workflow:
  rules:
    - when: always

spike-review:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
  script:
    - |
      python -m pip install "${SPIKE_SOURCE:?Set the CI/CD variable SPIKE_SOURCE}"
      # Install your project and its test runner here.
    - |
      status=0
      change="$CI_MERGE_REQUEST_DIFF_BASE_SHA..${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
      spike review "$change" --thin --out spike-review/evidence || status=$?
      if [ "$status" -le 1 ]; then
        spike report spike-review/evidence --markdown | tee spike-review/summary.md
        spike report spike-review/evidence --annotations gitlab >spike-review/findings.json
      fi
      exit "$status"
  artifacts:
    when: always
    expose_as: spike review
    paths: [spike-review/]
    reports:
      codequality: spike-review/findings.json
