#!/usr/bin/env bash
# The official MCP clients through the proxy, against a server on the official SDK and against server-everything.
set -euo pipefail
source .ci/tools.sh
scratch=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$scratch"' EXIT

command -v npm >/dev/null || debian nodejs npm
# The SDK gets an environment of its own, since agent frameworks ask for other versions of it.
TOOLS="$TOOLS/mcp" python_tools mcp==2.4.1 ruff mypy
cd tests/mcp/official
npm install --silent --no-package-lock --no-audit --no-fund

mkfifo "$scratch/url"
python server.py http >"$scratch/url" &
read -r SERVER <"$scratch/url"
export COUNTERSIGN SERVER
python client.py
npm test --silent

ruff check --quiet --line-length 120 ./*.py
ruff format --quiet --check --line-length 120 ./*.py
mypy --strict --cache-dir "$TOOLS/mcp/mypy" ./*.py
npm run --silent lint
