name: Review dependencies
on:
  pull_request:
    paths: [package-lock.json]
permissions:
  contents: read
  pull-requests: write
jobs:
  shipdiff:
    runs-on: ubuntu-latest
    env:
      HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      BASE_SHA: ${{ github.event.pull_request.base.sha }}
    steps:
      # The policy and the registry settings come from the base, never from the pull request.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          fetch-depth: 0
      - name: Install shipdiff
        env:
          # Set these two variables to shipdiff's repository and a commit that you trust.
          REPOSITORY: ${{ vars.SHIPDIFF_REPOSITORY }}
          REVISION: ${{ vars.SHIPDIFF_REVISION }}
        run: cargo install --locked --git "$REPOSITORY" --rev "$REVISION" shipdiff
      - name: Review the lockfile
        run: |
          git fetch origin "$HEAD_SHA"
          options=(--format markdown --fail-on high)
          if [ -f .npmrc ]; then options+=(--npmrc .npmrc); fi
          if [ -f shipdiff-policy.toml ]; then options+=(--policy shipdiff-policy.toml); fi
          fork_point=$(git merge-base "$BASE_SHA" "$HEAD_SHA")
          shipdiff lock "git:$fork_point:package-lock.json" "git:$HEAD_SHA:package-lock.json" "${options[@]}" > "$RUNNER_TEMP/review.md"
      - name: Report
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          # A fork's pull request gets a token that cannot comment.
          CAN_COMMENT: ${{ github.event.pull_request.head.repo.full_name == github.repository }}
        run: |
          [ -s "$RUNNER_TEMP/review.md" ] || exit 0
          cat "$RUNNER_TEMP/review.md" >> "$GITHUB_STEP_SUMMARY"
          if [ "$CAN_COMMENT" = true ]; then
            gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/review.md"
          fi
