#!/bin/bash
# Fills the guest's nodes 0 and 1 with clean page cache, and then runs a command: fill_cache.sh [COMMAND...]
# It reads ever new parts of the sparse file `hollow`, whose cache lasts only while some process holds it open.
set -eu
[[ -e /run/cached ]] || {
    echo 0 >/run/cached
    # Reserved huge pages leave less to fill, which is slow in an emulator.
    for node in 0 1; do echo 130 >/sys/devices/system/node/node$node/hugepages/hugepages-2048kB/nr_hugepages; done
    setsid sleep infinity <hollow >/dev/null 2>&1 &
}
for node in 0 1; do
    free=$(awk '/MemFree/ {print int($4 / 1024)}' /sys/devices/system/node/node$node/meminfo)
    from=$(</run/cached)
    echo $((from + free + 16)) >/run/cached
    # Bound, the reader would reclaim; like this, what does not fit goes to the slow nodes.
    numactl --preferred $node dd if=hollow of=/dev/null bs=1M skip="$from" count="$free" status=none
done
exec "$@"
