# shellcheck shell=bash
# What the scripts in this folder share: their cache, and root file systems to try things in.

# shellcheck source=tools/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/memplace
readonly suite=bookworm

# bootstrap FOLDER [DEBOOTSTRAP_OPTION...]: the smallest Debian. Downloads are kept for the next time.
bootstrap() {
    local folder=$1 report
    shift
    mkdir -p "$cache/debs/partial"
    report=$(debootstrap --variant=minbase --cache-dir="$cache/debs" "$@" "$suite" "$folder" 2>&1) ||
        die "debootstrap failed: $(tail -n 5 <<<"$report")"
}

# inside FOLDER COMMAND...: runs it with that folder as the root, and nothing of this environment but the proxy and the
# number of build jobs. The mounts end with the command. Unlike chroot, pivot_root lets it make user namespaces.
inside() {
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount -- bash -ec '
        mount --bind "$1" "$1"
        cd "$1"
        mkdir -p dev proc sys mnt
        for folder in dev proc sys; do mount --rbind "/$folder" "$folder"; done
        if [[ -d var/cache/apt/archives ]]; then mount --bind "$2" var/cache/apt/archives; fi
        pivot_root . mnt
        shift 2
        exec /usr/bin/env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root ${http_proxy:+"http_proxy=$http_proxy"} \
            ${CMAKE_BUILD_PARALLEL_LEVEL:+"CMAKE_BUILD_PARALLEL_LEVEL=$CMAKE_BUILD_PARALLEL_LEVEL"} \
            sh -c "umount -l /mnt && exec \"\$@\"" sh "$@"' bash "$1" "$cache/debs" "${@:2}"
}
