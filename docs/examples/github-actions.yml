name: Review dependencies
on:
  # There is no `paths` filter: shipdiff finds the lockfiles itself, and a required check must run on every request.
  # `edited` is how a request gets another target branch.
  pull_request:
    types: [opened, synchronize, reopened, edited]
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: shipdiff-${{ github.event.pull_request.number }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash
jobs:
  shipdiff:
    runs-on: ubuntu-latest
    env:
      POLICY: shipdiff-policy.toml
      TARGET: ${{ github.event.pull_request.base.ref }}
      COMMIT: ${{ github.event.pull_request.head.sha }}
    steps:
      # The request's files are only read. Add no step that installs or runs them.
      - uses: actions/checkout@d23441a48e516b6c34aea4fa41551a30e30af803 # v6.1.0
        with:
          ref: ${{ github.event.pull_request.head.sha }}

      # Write shipdiff's repository, a commit of it that you trust, and one of its releases here.
      - uses: OWNER/shipdiff@PUT-A-COMMIT-HERE
        with:
          version: 0.2.0

      - name: Fetch the target branch as it is now, back to the merge base
        run: |
          fetch() { git fetch --quiet --no-tags --no-recurse-submodules origin "$@"; }
          fetch --depth=1 "+refs/heads/$TARGET:refs/shipdiff/target"
          for depth in 10 100 1000 10000 2147483647; do
            # git may leave out a ref that is up to date, so both sides are named by their commits.
            fetch --depth="$depth" "$(git rev-parse refs/shipdiff/target)" "$COMMIT"
            # While either side's own commits are cut off, git finds no merge base, or one that is too old.
            git rev-list HEAD...refs/shipdiff/target > "$RUNNER_TEMP/own-commits"
            grep -qFxf .git/shallow "$RUNNER_TEMP/own-commits" 2> /dev/null || break
          done

      - name: Review every changed lockfile
        run: |
          # What shipdiff prints quotes the request, whose text the runner must not take for its commands.
          resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT

          # The policy and the registry settings come from the target branch, never from the request.
          options=(--format markdown --fail-on high)
          if git cat-file -e "refs/shipdiff/target:$POLICY" 2> /dev/null; then
            options+=(--policy "git:refs/shipdiff/target:$POLICY")
          fi
          if git cat-file -e refs/shipdiff/target:.npmrc 2> /dev/null; then
            # It may name other files, such as a certificate.
            git worktree add --quiet --force --detach "$RUNNER_TEMP/target" refs/shipdiff/target
            options+=(--npmrc "$RUNNER_TEMP/target/.npmrc")
          fi

          status=0
          shipdiff lock --base refs/shipdiff/target "${options[@]}" > "$RUNNER_TEMP/report.md" || status=$?
          if [ "$status" -gt 1 ]; then exit "$status"; fi

          # A request that changes no dependency has the same report as no change at all, and needs no review.
          : > "$RUNNER_TEMP/review.md"
          shipdiff lock --base HEAD "${options[@]}" > "$RUNNER_TEMP/no-change.md" 2> /dev/null || true
          if [ "$status" = 1 ] || ! cmp -s "$RUNNER_TEMP/report.md" "$RUNNER_TEMP/no-change.md"; then
            cp "$RUNNER_TEMP/report.md" "$RUNNER_TEMP/review.md"
          fi
          if [ "$status" = 1 ]; then
            cat >> "$RUNNER_TEMP/review.md" << EOF

          #### To accept this

          The policy comes from the target branch, so a change to it in this pull request does not count. If you have read
          what stops the update and it is as it should be, run this on the pull request's branch:

          \`\`\`sh
          git fetch origin
          git restore --source $(printf %q "origin/$TARGET") $POLICY 2> /dev/null || true
          shipdiff accept --base $(printf %q "origin/$TARGET") --policy $POLICY --reason "Why it is fine"
          \`\`\`

          Merge that change to \`$POLICY\` first, in a pull request of its own. Then run this job again.
          EOF
          fi
          exit "$status"

      - name: Report
        if: ${{ !cancelled() }}
        env:
          TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          # A fork's pull request gets a token that cannot comment.
          CAN_COMMENT: ${{ github.event.pull_request.head.repo.full_name == github.repository }}
          # Every workflow comments as the same bot, so the first line tells which comment is this one's.
          MARKER: "<!-- shipdiff -->"
        run: |
          review=$RUNNER_TEMP/review.md comment=$RUNNER_TEMP/comment.md
          {
            printf '%s\n\n' "$MARKER"
            if [ -s "$review" ]; then
              cat "$review"
            elif [ -e "$review" ]; then
              echo "This pull request changes no locked package."
            else
              echo "shipdiff could not review this pull request. See the job's log."
            fi
            printf '\nFor commit %s.\n' "$COMMIT"
          } > "$comment"
          cat "$comment" >> "$GITHUB_STEP_SUMMARY"
          if [ "$CAN_COMMENT" != true ]; then exit 0; fi

          api() {
            curl --silent --show-error --fail --max-time 60 --header "Authorization: Bearer $TOKEN" \
              --header "Content-Type: application/json" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$1" "${@:2}"
          }
          send() {
            jq --raw-input --slurp '{body: .}' "$comment" | api "$2" --request "$1" --data-binary @- > /dev/null
          }
          update_comment() {
            local page=0 comments id=''
            while [ -z "$id" ]; do
              page=$((page + 1))
              comments=$(api "$NUMBER/comments?per_page=100&page=$page") || return
              id=$(jq 'map(select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER)))) | .[0].id // empty' <<< "$comments") || return
              if [ "$(jq length <<< "$comments")" -lt 100 ]; then break; fi
            done
            if [ -n "$id" ]; then
              send PATCH "comments/$id"
            elif [ -s "$review" ]; then
              send POST "$NUMBER/comments"
            fi
          }
          update_comment || echo "::warning::The review could not be posted as a comment. It is in the job summary."
