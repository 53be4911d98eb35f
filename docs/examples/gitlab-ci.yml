shipdiff:
  # It has git and curl, and a pip from which shipdiff learns Python's default index.
  image: python:3.13-bookworm
  rules:
    # There is no `changes` filter: shipdiff finds the lockfiles itself.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  needs: []
  interruptible: true
  resource_group: shipdiff-$CI_MERGE_REQUEST_IID
  variables:
    # Write the address of a release's archive, and its SHA-256, here.
    ARCHIVE_URL: https://downloads.example.com/shipdiff-linux-x64.tar.gz
    ARCHIVE_SHA256: PUT-ITS-SHA-256-HERE
    POLICY: shipdiff-policy.toml
    MARKER: "<!-- shipdiff -->"
    GIT_DEPTH: "1"
    # `after_script` can read it there, and a request cannot put a file in its place.
    REVIEW: .git/shipdiff-review.md

  # The request's files are only read. Add no step that installs or runs them.
  before_script:
    - |
      rm -f "$REVIEW"
      work=$(mktemp -d)
      command -v jq > /dev/null || { apt-get update -qq && apt-get install -y -qq jq; }
      curl --silent --show-error --fail --location --output "$work/archive" "$ARCHIVE_URL"
      echo "$ARCHIVE_SHA256  $work/archive" | sha256sum --check --quiet
      tar -xzf "$work/archive" -C "$work" shipdiff
      PATH=$work:$PATH

  script:
    # Fetch the target branch as it is now, back to the merge base. In a fork's pipeline, `origin` is the fork.
    - |
      login="!f() { echo username=gitlab-ci-token; echo \"password=\$CI_JOB_TOKEN\"; }; f"
      fetch() {
        git -c credential.helper= -c credential.helper="$login" \
          fetch --quiet --no-tags --no-recurse-submodules "$CI_MERGE_REQUEST_PROJECT_URL.git" "$@"
      }
      fetch --depth=1 "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/shipdiff/target"
      for depth in 10 100 1000 10000 2147483647; do
        # git may leave out a ref that is up to date, so both sides are named by their commits.
        fetch --depth="$depth" "$(git rev-parse refs/shipdiff/target)" "$CI_COMMIT_SHA"
        # While either side's own commits are cut off, git finds no merge base, or one that is too old.
        git rev-list HEAD...refs/shipdiff/target > "$work/own-commits"
        grep -qFxf .git/shallow "$work/own-commits" 2> /dev/null || break
      done

    # Review every changed lockfile.
    - |
      # The policy and the registry settings come from the target branch, never from the request.
      options=(--format markdown --fail-on high)
      if git cat-file -e "refs/shipdiff/target:$POLICY" 2> /dev/null; then
        options+=(--policy "git:refs/shipdiff/target:$POLICY")
      fi
      if git cat-file -e refs/shipdiff/target:.npmrc 2> /dev/null; then
        # It may name other files, such as a certificate.
        git worktree add --quiet --force --detach "$work/target" refs/shipdiff/target
        options+=(--npmrc "$work/target/.npmrc")
      fi

      status=0
      shipdiff lock --base refs/shipdiff/target "${options[@]}" > "$work/report.md" || status=$?
      if [ "$status" -gt 1 ]; then exit "$status"; fi

      # A request that changes no dependency has the same report as no change at all, and needs no review.
      : > "$REVIEW"
      shipdiff lock --base HEAD "${options[@]}" > "$work/no-change.md" 2> /dev/null || true
      if [ "$status" = 1 ] || ! cmp -s "$work/report.md" "$work/no-change.md"; then
        cp "$work/report.md" "$REVIEW"
      fi
      if [ "$status" = 1 ]; then
        cat >> "$REVIEW" << EOF

      #### To accept this

      The policy comes from the target branch, so a change to it in this merge request does not count. If you have read
      what stops the update and it is as it should be, run this on the merge request's branch:

      \`\`\`sh
      git fetch origin
      git restore --source $(printf %q "origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME") $POLICY 2> /dev/null || true
      shipdiff accept --base $(printf %q "origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME") --policy $POLICY --reason "Why it is fine"
      \`\`\`

      Merge that change to \`$POLICY\` first, in a merge request of its own. Then run this job again.
      EOF
      fi
      exit "$status"

  # Report, however the steps above ended.
  after_script:
    - |
      if [ "$CI_JOB_STATUS" = canceled ]; then exit 0; fi
      comment=$(mktemp)
      {
        printf '%s\n\n' "$MARKER"
        if [ -s "$REVIEW" ]; then
          cat "$REVIEW"
        elif [ -e "$REVIEW" ]; then
          echo "This merge request changes no locked package."
        else
          echo "shipdiff could not review this merge request. See the job's log."
        fi
        printf '\nFor commit %s.\n' "$CI_COMMIT_SHA"
      } > "$comment"
      cat "$comment"
      # The job's own token cannot comment, and a fork's pipeline does not get this project's variables.
      if [ -z "${COMMENT_TOKEN:-}" ]; then exit 0; fi

      notes=projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
      api() {
        curl --silent --show-error --fail --max-time 60 --header "Authorization: Bearer $COMMENT_TOKEN" \
          --header "Content-Type: application/json" "$CI_API_V4_URL/$1" "${@:2}"
      }
      send() {
        jq --raw-input --slurp '{body: .}' "$comment" | api "$2" --request "$1" --data-binary @- > /dev/null
      }
      update_comment() {
        local page=0 bot comments id=''
        bot=$(api user | jq .id) || return
        while [ -z "$id" ]; do
          page=$((page + 1))
          comments=$(api "$notes?sort=asc&per_page=100&page=$page") || return
          # GitLab takes out the notes that the token may not see, so only an empty page is the end.
          if [ "$(jq length <<< "$comments")" = 0 ]; then break; fi
          id=$(jq --argjson bot "$bot" 'map(select(.author.id == $bot and (.body | startswith(env.MARKER)))) | .[0].id // empty' <<< "$comments") || return
        done
        if [ -n "$id" ]; then
          send PUT "$notes/$id"
        elif [ -s "$REVIEW" ]; then
          send POST "$notes"
        fi
      }
      update_comment || echo "The review could not be posted as a comment. It is in this log."
