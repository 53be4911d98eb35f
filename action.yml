name: shipdiff
description: Installs a released shipdiff binary, and runs it
inputs:
  version:
    description: The release to install, such as 0.2.0
    required: true
  sha256:
    description: The SHA-256 of the runner's archive, or several. Without it, the archive's attestation is verified, which a private repository has only on Enterprise Cloud
    default: ""
  args:
    description: Arguments, split at blanks and line ends. Without them, shipdiff is only put on the path
    default: ""
  repository:
    description: The repository that has the release. By default, this action's own
    default: ""
  token:
    description: A token that can read the release
    default: ${{ github.token }}
outputs:
  report:
    description: The path of a file that holds what shipdiff printed
    value: ${{ steps.run.outputs.report }}
runs:
  using: composite
  steps:
    - name: Install shipdiff
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        REPOSITORY: ${{ inputs.repository || github.action_repository }}
        VERSION: ${{ inputs.version }}
        SHA256: ${{ inputs.sha256 }}
      run: bash "$GITHUB_ACTION_PATH/scripts/install-release"
    - name: Run shipdiff
      id: run
      if: inputs.args != ''
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
      run: |
        report=$(mktemp "$RUNNER_TEMP/shipdiff-report.XXXXXX")
        echo "report=$report" >> "$GITHUB_OUTPUT"
        # The report quotes packages, whose text the runner must not take for its commands.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        trap 'printf "\n::%s::\n" "$resume"' EXIT
        read -r -d '' -a args <<< "$ARGS" || true
        { shipdiff "${args[@]}" | tee "$report"; } 2>&1
