name: inspect
description: Test whether a server follows its protocol, mark the findings, and add the report to the job summary
inputs:
  args:
    description: >-
      The arguments of inspect, such as `stdio --junit inspect.xml -- node server.js`. Quotes and backslashes group
      words; nothing is expanded. The action adds `--markdown` and `--json-file` itself.
    required: true
  working-directory:
    description: Where inspect runs
    default: .
outputs:
  exit-code:
    description: 0 conformant, 1 not conformant, 2 wrong command line or input file, 3 no verdict
    value: ${{ steps.judge.outputs.exit-code }}
runs:
  using: composite
  steps:
    - name: Install inspect
      shell: bash
      env:
        # Empty if the action is used from a folder.
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action/install"
    - name: Run inspect
      id: judge
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INSPECT_ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action/run"
