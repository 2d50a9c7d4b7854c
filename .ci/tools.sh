# shellcheck shell=bash
# Sourced by the checks, to install what a fresh machine lacks.

TOOLS="${CARGO_TARGET_DIR:-$PWD/target}/tools"
COUNTERSIGN="${COUNTERSIGN:-$PWD/target/debug/countersign}"

# debian PACKAGE...: installs those that are missing.
debian() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# python_tools PACKAGE...: installs them in a virtual environment, and puts that on the PATH.
python_tools() {
    if [ ! -x "$TOOLS/python/bin/pip" ]; then
        python3 -m venv "$TOOLS/python" 2>/dev/null || { debian python3-venv && python3 -m venv --clear "$TOOLS/python"; }
    fi
    "$TOOLS/python/bin/pip" install --quiet --disable-pip-version-check "$@"
    export PATH="$TOOLS/python/bin:$PATH"
}
