name: podberth check
description: Fails a pull request that would strand a pod, and hands back the diff that mends it.
inputs:
  files:
    description: Manifests, eksctl files, plans as JSON, or folders, one on each line.
  chart:
    description: A Helm chart's folder.
  values:
    description: The chart's values files, one on each line.
  release:
    description: The name of the chart's release.
  namespace:
    description: The namespace of objects that state none.
  server:
    description: The address of your podberth server.
  token:
    description: A token of that server with the role read.
  snapshot:
    description: A snapshot's file or folder, in place of a server.
  cluster:
    description: The cluster that the change is for.
  fail-on:
    description: note, warning, error or never.
    default: error
  github-token:
    description: With it, the answer is also a comment on the pull request, which each run updates.
outputs:
  sarif:
    description: The path of the findings as SARIF.
    value: ${{ runner.temp }}/podberth/check.sarif
  diff:
    description: The path of the diff, which may be empty.
    value: ${{ runner.temp }}/podberth/check.diff
runs:
  using: composite
  steps:
    - name: Build podberth, unless it is on the PATH
      shell: bash
      run: command -v podberth || cargo install --locked --no-default-features --path "$GITHUB_ACTION_PATH"
    - name: Check the change
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/check-pull-request" "$RUNNER_TEMP/podberth"'
      env:
        CHECK_FILES: ${{ inputs.files }}
        CHECK_CHART: ${{ inputs.chart }}
        CHECK_VALUES: ${{ inputs.values }}
        CHECK_RELEASE: ${{ inputs.release }}
        CHECK_NAMESPACE: ${{ inputs.namespace }}
        CHECK_SERVER: ${{ inputs.server }}
        CHECK_FROM: ${{ inputs.snapshot }}
        CHECK_CLUSTER: ${{ inputs.cluster }}
        CHECK_FAIL_ON: ${{ inputs.fail-on }}
        CHECK_TOKEN: ${{ inputs.token }}
        CHECK_PULL_REQUEST: ${{ github.event.pull_request.number }}
        GH_TOKEN: ${{ inputs.github-token }}
