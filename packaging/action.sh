#!/bin/sh
# The GitHub Action's work. action.yml fills in the variables.
set -eu
base=refs/remotes/origin/$BRANCH
deepen=
[ "$(git rev-parse --is-shallow-repository)" = false ] || deepen=--unshallow
git fetch --quiet --no-tags ${deepen:+"$deepen"} origin "+refs/heads/$BRANCH:$base"

if [ -n "${PULL_REQUEST:-}" ]; then
    # The commits are only read: never checked out, never run.
    git fetch --quiet --no-tags origin "refs/pull/$PULL_REQUEST/head"
    range=$base..$(git rev-parse FETCH_HEAD)
elif [ -z "${AFTER:-}" ]; then
    echo "softid: this action judges pull requests and pushes; for other events, run \`softid audit\`." >&2
    exit 2
elif ! git merge-base --is-ancestor "$AFTER" "$base"; then
    range=$base..$AFTER
elif git cat-file -e "$BEFORE^{commit}" 2>/dev/null; then
    range=$BEFORE..$AFTER
elif [ "${GITHUB_REF:-refs/heads/$BRANCH}" != "refs/heads/$BRANCH" ]; then
    # A new branch or tag at a commit that the trusted branch already has.
    range=$AFTER..$AFTER
else
    echo "softid: the trusted branch is new or was rewritten, so what this push brought is unknown; run \`softid audit\`." >&2
    exit 2
fi

softid train --branch "$base" --model "$MODEL"
exec softid scan --branch "$base" --model "$MODEL" --fail-on "${FAIL_ON:-suspect}" --format "${FORMAT:-github}" \
    --output "${OUTPUT:--}" "$range"
