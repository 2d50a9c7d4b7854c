#!/usr/bin/env bash
# Installs from a package archive and from a git URL, and runs each binary in an empty folder.
set -euo pipefail
source .ci/tools.sh
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
target="${CARGO_TARGET_DIR:-$PWD/target}"

# A debug build that reuses the dependencies of the tests, since what is checked is that no file is missing.
installs() {
    local root="$work/$1"
    shift
    cargo install --quiet --locked --debug --target-dir "$target" --root "$root" "$@"
    mkdir "$root/empty"
    (
        cd "$root/empty"
        "$root/bin/countersign" init fixtures
        "$root/bin/countersign" replay fixtures/happy-path.jsonl
        "$root/bin/countersign" verify
    ) | tail -n 1
}

cargo package --quiet --locked --no-verify --allow-dirty
tar -xzf "$target"/package/countersign-*.crate -C "$work"
installs from-archive --path "$work"/countersign-*/
git clone --quiet --bare . "$work/clone.git"
installs from-git --git "file://$work/clone.git" countersign
