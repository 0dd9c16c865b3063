name: softid
description: Flag the commits of a pull request or push that probably came from someone other than their author
branding: { icon: user-check, color: gray-dark }

inputs:
  branch:
    description: The branch to learn from
    default: ${{ github.base_ref || github.event.repository.default_branch }}
  fail-on:
    description: The mildest verdict that fails the job, `suspect` or `outsider`
    default: suspect
  format:
    description: Any format of `softid scan`
    default: github
  output:
    description: The file to write the report to, or `-` for the job's log
    default: "-"

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        command -v softid >/dev/null && exit
        hash=$(find Cargo.* src hooks fixtures -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "hash=$hash" >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/softid-program/bin" >>"$GITHUB_PATH"
    - id: program
      if: steps.source.outputs.hash
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/softid-program
        key: softid-program-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.source.outputs.hash && steps.program.outputs.cache-hit != 'true'
      shell: bash
      # Away from the checkout, whose .cargo/config.toml cargo would obey.
      working-directory: ${{ github.action_path }}
      run: |
        rustup toolchain install 1.95 --profile minimal --no-self-update
        cargo +1.95 install --locked --path . --root "$RUNNER_TEMP/softid-program"
    # Saved now, because a job that flags something fails, and a failed job saves no cache at its end.
    - if: steps.source.outputs.hash && steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/softid-program
        key: ${{ steps.program.outputs.cache-primary-key }}
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/softid-model
        key: softid-model-${{ inputs.branch }}-${{ github.event.pull_request.base.sha || github.sha }}
        restore-keys: softid-model-${{ inputs.branch }}-
    - shell: bash
      run: sh "$GITHUB_ACTION_PATH/packaging/action.sh"
      env:
        BRANCH: ${{ inputs.branch }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        BEFORE: ${{ github.event.before }}
        AFTER: ${{ github.event.after }}
        MODEL: ${{ runner.temp }}/softid-model/model
        FAIL_ON: ${{ inputs.fail-on }}
        FORMAT: ${{ inputs.format }}
        OUTPUT: ${{ inputs.output }}
