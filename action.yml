name: inspect
description: Judge whether a protocol provider conforms, and add the report to the job summary
inputs:
  args:
    description: >-
      The arguments of inspect, such as `stdio --junit inspect.xml -- node server.js`. Quotes and backslashes group
      words; nothing is expanded. The action adds `--markdown` itself.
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
      # From the action's folder, so that the caller's toolchain file and Cargo settings do not apply.
      working-directory: ${{ github.action_path }}
      run: |
        toolchain=$(sed -n 's/^rust-version = "\(.*\)".*/\1/p' Cargo.toml)
        rustup toolchain install "$toolchain" --profile minimal --no-self-update
        cargo "+$toolchain" install --locked --path inspect --root "$RUNNER_TEMP/inspect"
    - name: Run inspect
      id: judge
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INSPECT_ARGS: ${{ inputs.args }}
      run: |
        scratch=$(mktemp -d "$RUNNER_TEMP/inspect.XXXXXX")
        summary="$scratch/summary.md"
        # xargs splits on quotes as a shell does, and evaluates nothing.
        printf '%s\n' "$INSPECT_ARGS" | xargs printf '%s\0' >"$scratch/words" || exit 2
        words=()
        placed=
        while IFS= read -r -d '' word; do
          # What follows `--` belongs to the provider.
          if [ "$word" = -- ] && [ -z "$placed" ]; then
            words+=(--markdown "$summary")
            placed=yes
          fi
          words+=("$word")
        done <"$scratch/words"
        [ -n "$placed" ] || words+=(--markdown "$summary")
        code=0
        "$RUNNER_TEMP/inspect/bin/inspect" "${words[@]}" || code=$?
        if [ -f "$summary" ]; then cat "$summary" >>"$GITHUB_STEP_SUMMARY"; fi
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        exit "$code"
