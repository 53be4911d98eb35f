name: Review dependencies
on:
  pull_request:
    paths: [package-lock.json, npm-shrinkwrap.json]
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: shipdiff-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  shipdiff:
    runs-on: ubuntu-latest
    env:
      HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      BASE_SHA: ${{ github.event.pull_request.base.sha }}
    steps:
      # The policy and the registry settings come from the base, never from the pull request.
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          fetch-depth: 0
      # Write shipdiff's repository, a commit of it that you trust, and one of its releases here.
      - uses: OWNER/shipdiff@PUT-A-COMMIT-HERE
        with:
          version: 0.1.0
      - name: Review the lockfile
        run: |
          git fetch origin "$HEAD_SHA"
          options=(--format markdown --fail-on high)
          if [ -f .npmrc ]; then options+=(--npmrc .npmrc); fi
          if [ -f shipdiff-policy.toml ]; then options+=(--policy shipdiff-policy.toml); fi
          fork_point=$(git merge-base "$BASE_SHA" "$HEAD_SHA")
          # npm ignores package-lock.json where there is an npm-shrinkwrap.json.
          lockfile() {
            local name=package-lock.json
            if git cat-file -e "$1:npm-shrinkwrap.json" 2> /dev/null; then name=npm-shrinkwrap.json; fi
            echo "git:$1:$name"
          }
          shipdiff lock "$(lockfile "$fork_point")" "$(lockfile "$HEAD_SHA")" "${options[@]}" > "$RUNNER_TEMP/review.md"
      - name: Report
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          # A fork's pull request gets a token that cannot comment.
          CAN_COMMENT: ${{ github.event.pull_request.head.repo.full_name == github.repository }}
        run: |
          review=$RUNNER_TEMP/review.md
          [ -s "$review" ] || echo "shipdiff could not review this commit. See the job's log." > "$review"
          cat "$review" >> "$GITHUB_STEP_SUMMARY"
          [ "$CAN_COMMENT" = true ] || exit 0

          # Every workflow comments as the same bot, so the first line tells which comment is this one's.
          export MARKER='<!-- shipdiff: package-lock.json -->'
          { printf '%s\n\n' "$MARKER"; cat "$review"; } > "$RUNNER_TEMP/comment.md"
          comment() {
            local issues=repos/$GITHUB_REPOSITORY/issues ids
            ids=$(gh api --paginate "$issues/$NUMBER/comments" \
              --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id') || return
            if [ -n "$ids" ]; then
              gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field "body=@$RUNNER_TEMP/comment.md"
            else
              gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$RUNNER_TEMP/comment.md"
            fi
          }
          comment || echo "::warning::The review could not be posted as a comment. It is in the job summary."
