# shellcheck shell=bash
# Runs one command in the guest, and keeps its output and status: attend NUMBER SECONDS COMMAND...
#
# If it is about to run out of time, the kernel's stack of each task is added to its errors. Where those show a task
# stuck in the guest's view of the host's files, which is no fault of the command, it gets one more try.

# Once a program has run for a second, automatic balancing would hide pages without a policy from move_pages.
echo 0 >/proc/sys/kernel/numa_balancing

show_tasks() {
    for task in /proc/[0-9]*/task/*; do
        echo "$task $(<"$task/comm") $(grep State "$task/status")"
        cat "$task/stack"
    done
}

attend() {
    local log=guest-logs/$1 seconds=$2 status watcher
    shift 2
    for _ in first second; do
        : >/run/stuck
        (sleep $((seconds - 1)) && show_tasks >/run/stuck) </dev/null >/dev/null 2>&1 &
        watcher=$!
        timeout -k 5 "$seconds" "$@" >"$log.out" 2>"$log.err"
        status=$?
        [[ -s /run/stuck ]] || kill "$watcher"
        wait "$watcher" 2>/dev/null
        [[ -s /run/stuck && $status =~ ^(124|137)$ ]] || break
        cat /run/stuck >>"$log.err"
        grep -qE 'p9_|v9fs_|netfs_' /run/stuck || break
    done
    echo "$status" >"$log.status"
}
