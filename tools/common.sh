# shellcheck shell=bash
# What the scripts in this folder share. MEMPLACE_BUILD names the build folder (default: build/).

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build=$(realpath -m "${MEMPLACE_BUILD:-$root/build}")

die() { echo "${0##*/}: $*" >&2; exit 2; }

# Prints the comment that opens the calling script.
usage() { sed -n '2,/^set /s/^# \?//p' "$0"; }

# configure [CMAKE_OPTION...]: a folder that is already configured keeps its generator and its units.
configure() {
    local fresh=()
    if [[ ! -e $build/CMakeCache.txt ]]; then
        fresh=(-DMEMPLACE_FOLDER_UNITS=ON)
        if hash ninja 2>/dev/null; then fresh+=(-G Ninja); fi
    fi
    cmake -S "$root" -B "$build" --log-level=WARNING "${fresh[@]}" "$@" >/dev/null
}

# compile TARGET...
compile() { cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@"; }
