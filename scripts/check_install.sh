#!/usr/bin/env bash
# Install the committed code as a stranger would, from a wheel or from a git URL, and run the demo from another folder.
set -euo pipefail
repository="$(cd "$(dirname "$0")/.." && pwd)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cd "$scratch"

"${PYTHON:-python3}" -m venv environment
if [ "${1:?give wheel or git}" = wheel ]; then
    mkdir source
    git -C "$repository" archive HEAD | tar -x -C source
    environment/bin/pip wheel --quiet --no-deps --wheel-dir . ./source
    target="$(echo ./backchannel-*.whl)"
else
    target="git+file://$repository"
fi
environment/bin/pip install --quiet --no-compile --constraint "$repository/constraints.txt" "$target"
environment/bin/pip check

# Nobody can write to site-packages from here on: root gives up its power to override that.
chmod -R a-w environment
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
powerless=()
if [ "$(id -u)" = 0 ]; then
    powerless=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override)
fi
if "${powerless[@]}" touch environment/probe 2>/dev/null; then
    echo "The environment is still writable." >&2
    exit 1
fi
mkdir elsewhere
cd elsewhere
time "${powerless[@]}" env -u BACKCHANNEL_DATA XDG_CACHE_HOME="$scratch/cache" ../environment/bin/backchannel demo --out demo
"${powerless[@]}" env XDG_CACHE_HOME="$scratch/cache" ../environment/bin/backchannel leaderboard demo --out board
