#!/usr/bin/env bash
# Lints every shell script in the project.
set -euo pipefail
source .ci/tools.sh

debian shellcheck
git grep -lz -E '^(#!/usr/bin/env bash|#!/bin/(ba)?sh|# shellcheck shell=)' -- ':!*.md' | xargs -0 shellcheck --external-sources
echo "The shell scripts are clean."
