// The functions of libc that have the kernel write to the caller's memory, or hand memory to it, with what each does to
// its arguments. The effects are in effects.h. A function whose effect holds memory for the call may have seven
// arguments at most. test_replication_guest.py checks the lists against the kernel's own table of calls.
//
// A third entry is the system call that the function makes. The runtime hears of those in every process.
#pragma once

// clang-format off
/// Each is both a function of libc and a system call, with the same arguments.
#define MEMPLACE_KERNEL_CALLS(X) \
    X(read, fills<1, 2>) X(pread64, fills<1, 2>) X(readv, scatters<1, 2>) X(preadv, scatters<1, 2>) \
    X(preadv2, scatters<1, 2>) X(process_vm_readv, scatters<1, 2>) X(vmsplice, scatters<1, 2>) \
    X(process_vm_writev, scatters<3, 4>) X(splice, fills_records<1, 3>) X(sendfile, fills_records<2>) \
    X(copy_file_range, fills_records<1, 3>) X(getrandom, fills<0, 1>) X(getdents64, fills<1, 2>) \
    X(getcwd, fills<0, 1>) X(readlinkat, fills<2, 3>) X(pipe2, fills_records<0>) X(fcntl, fills_records<2>) \
    X(ioctl, controls_device) X(fstat, fills_records<1>) X(statx, fills_records<4>) X(statfs, fills_records<1>) \
    X(fstatfs, fills_records<1>) X(name_to_handle_at, fills_records<2, 3>) X(quotactl, fills_blocks<3>) \
    X(getxattr, fills<2, 3>) X(lgetxattr, fills<2, 3>) X(fgetxattr, fills<2, 3>) \
    X(listxattr, fills<1, 2>) X(llistxattr, fills<1, 2>) X(flistxattr, fills<1, 2>) \
    X(recvfrom, receives_from) X(recvmsg, receives_message) X(recvmmsg, receives_messages) \
    X(sendmmsg, fills_blocks<1>) X(accept, fills_records<1, 2>) X(accept4, fills_records<1, 2>) \
    X(getsockname, fills_records<1, 2>) X(getpeername, fills_records<1, 2>) X(getsockopt, fills_blocks<3, 4>) \
    X(socketpair, fills_records<3>) X(mq_timedreceive, receives_with_priority) X(msgrcv, receives_queued) \
    X(msgctl, fills_records<2>) X(shmctl, fills_records<2>) X(semctl, fills_blocks<3>) \
    X(wait4, fills_records<1, 3>) X(waitid, fills_records<2, 4>) X(ptrace, traces) X(capget, fills_records<0, 1>) \
    X(getrusage, fills_records<1>) X(getrlimit, fills_records<1>) X(times, fills_records<0>) \
    X(sysinfo, fills_records<0>) X(uname, fills_records<0>) X(getgroups, fills_blocks<1>) \
    X(getresuid, fills_records<0, 1, 2>) X(getresgid, fills_records<0, 1, 2>) X(getcpu, fills_records<0, 1, 2>) \
    X(sched_getparam, fills_records<1>) X(sched_rr_get_interval, fills_records<1>) X(mincore, fills_blocks<2>) \
    X(clock_gettime, fills_records<1>) X(clock_getres, fills_records<1>) X(clock_adjtime, fills_records<1>) \
    X(gettimeofday, fills_records<0, 1>) X(adjtimex, fills_records<0>) X(nanosleep, fills_records<1>) \
    X(clock_nanosleep, fills_records<3>) X(getitimer, fills_records<1>) X(setitimer, fills_records<2>) \
    X(timerfd_gettime, fills_records<1>) X(timerfd_settime, fills_records<3>) \
    X(madvise, advises, SYS_madvise) X(mprotect, protects, SYS_mprotect) \
    X(pkey_mprotect, keeps<0, 1>, SYS_pkey_mprotect) X(mlock, keeps<0, 1>, SYS_mlock) \
    X(mlock2, keeps<0, 1>, SYS_mlock2) X(prctl, controls_process, SYS_prctl) \
    X(prlimit64, fills_records<3>, SYS_prlimit64)

/// The same, but they are system calls only on the older architectures.
#define MEMPLACE_OLD_KERNEL_CALLS(X) \
    X(stat, fills_records<1>) X(lstat, fills_records<1>) X(readlink, fills<1, 2>) X(pipe, fills_records<0>) \
    X(poll, polls) X(select, selects) X(epoll_wait, awaits_events) X(time, fills_records<0>) \
    X(arch_prctl, sets_segment) X(modify_ldt, fills<1, 2>)

/// The rest, which libc passes on under another name or with other arguments.
#define MEMPLACE_LIBRARY_CALLS(X) \
    X(__read, fills<1, 2>) X(__read_chk, fills<1, 2>) X(pread, fills<1, 2>) X(__pread64, fills<1, 2>) \
    X(__pread_chk, fills<1, 2>) X(__pread64_chk, fills<1, 2>) X(preadv64, scatters<1, 2>) \
    X(preadv64v2, scatters<1, 2>) X(sendfile64, fills_records<2>) X(eventfd_read, fills_records<1>) \
    X(fread, fills_items<0, 1, 2>) X(fread_unlocked, fills_items<0, 1, 2>) X(_IO_sgetn, fills<1, 2>) \
    X(__fread_chk, fills_items<0, 2, 3>) X(__fread_unlocked_chk, fills_items<0, 2, 3>) \
    X(recv, fills<1, 2>) X(__recv_chk, fills<1, 2>) X(mq_receive, receives_with_priority) \
    X(mq_getattr, fills_records<1>) X(mq_setattr, fills_records<2>) X(klogctl, fills_blocks<1>) \
    X(getentropy, fills<0, 1>) X(arc4random_buf, fills<0, 1>) X(getdirentries, fills<1, 2>) \
    X(getdirentries64, fills<1, 2>) X(__getcwd_chk, fills<0, 1>) X(__readlink_chk, fills<1, 2>) \
    X(__readlinkat_chk, fills<2, 3>) X(__realpath_chk, fills_blocks<1>) X(ttyname_r, fills<1, 2>) \
    X(__ttyname_r_chk, fills<1, 2>) X(__getgroups_chk, fills_blocks<1>) X(pthread_getname_np, fills<1, 2>) \
    X(stat64, fills_records<1>) X(lstat64, fills_records<1>) X(fstat64, fills_records<1>) \
    X(fstatat, fills_records<2>) X(fstatat64, fills_records<2>) X(statfs64, fills_records<1>) \
    X(fstatfs64, fills_records<1>) X(fcntl64, fills_records<2>) X(getrlimit64, fills_records<1>) \
    X(wait, fills_records<0>) X(waitpid, fills_records<1>) X(wait3, fills_records<0, 2>) \
    X(__poll_chk, polls) X(thrd_sleep, fills_records<1>) \
    X(timespec_get, fills_records<0>) X(timespec_getres, fills_records<0>) X(ntp_adjtime, fills_records<0>) \
    X(sigpending, fills_records<0>) X(sigtimedwait, fills_records<1>) X(sigwaitinfo, fills_records<1>) \
    X(sched_getattr, fills<1, 2>) X(sched_setattr, fills_records<1>) X(openpty, fills_blocks<2>) \
    X(setvbuf, keeps_block<1>) X(setbuf, keeps_block<1>) X(setbuffer, keeps_block<1>) \
    X(aio_read, reads_later) X(aio_read64, reads_later) X(aio_write, keeps_block<0>) \
    X(aio_write64, keeps_block<0>) X(aio_fsync, keeps_block<1>) X(aio_fsync64, keeps_block<1>) \
    X(getaddrinfo_a, looks_up_later) X(pthread_mutex_init, makes_mutex) \
    X(sem_init, makes_semaphore) X(_Fork, forks) \
    X(makecontext, makes_context) X(getcontext, keeps_block<0>) \
    X(pthread_attr_setstack, keeps<1, 2>) X(clone, clones) X(dlopen, loads) X(dlmopen, loads_apart) \
    X(syscall, calls_kernel, kAnySystemCall) X(mlockall, nothing, SYS_mlockall) X(capset, fills_records<0>, SYS_capset) \
    X(setrlimit, nothing, SYS_setrlimit) X(setrlimit64, nothing, SYS_setrlimit) \
    X(prlimit, fills_records<3>, SYS_prlimit64) \
    X(unshare, nothing, SYS_unshare) X(setns, nothing, SYS_setns) X(setgroups, nothing, SYS_setgroups) \
    X(setuid, nothing, SYS_setuid) X(seteuid, nothing, SYS_setresuid) X(setreuid, nothing, SYS_setreuid) \
    X(setgid, nothing, SYS_setgid) X(setegid, nothing, SYS_setresgid) X(setregid, nothing, SYS_setregid) \
    X(setresuid, nothing, SYS_setresuid) X(setresgid, nothing, SYS_setresgid)

/// These write to no memory. But with O_NONBLOCK they would fail on a file of which we hold a lease.
#define MEMPLACE_OPENING_CALLS(X) \
    MEMPLACE_OPENING(X, open) MEMPLACE_OPENING(X, open64) MEMPLACE_OPENING(X, openat) MEMPLACE_OPENING(X, openat64) \
    MEMPLACE_OPENING(X, __open_2) MEMPLACE_OPENING(X, __open64_2) MEMPLACE_OPENING(X, __openat_2) \
    MEMPLACE_OPENING(X, __openat64_2)
#define MEMPLACE_OPENING(X, name) X(name, nothing, kUnheard, true)

#define MEMPLACE_LIBC_CALLS(X) \
    MEMPLACE_KERNEL_CALLS(X) MEMPLACE_OLD_KERNEL_CALLS(X) MEMPLACE_LIBRARY_CALLS(X) MEMPLACE_OPENING_CALLS(X)

/// These have had versions with other arguments, or are kept only for old programs. A stub stands for one version and
/// calls that one; callers of any other go past us. "@@" marks the one that dlsym gives.
#define MEMPLACE_VERSIONED_LIBC_CALLS(X) \
    MEMPLACE_MOVED_TO_LIBC(X, lio_listio, "2.4", "2.34", lists_requests) \
    MEMPLACE_MOVED_TO_LIBC(X, lio_listio64, "2.4", "2.34", lists_requests) \
    MEMPLACE_MOVED_TO_LIBC(X, timer_create, "2.3.3", "2.34", makes_timer) \
    MEMPLACE_MOVED_TO_LIBC(X, timer_gettime, "2.3.3", "2.34", fills_records<1>) \
    MEMPLACE_MOVED_TO_LIBC(X, timer_settime, "2.3.3", "2.34", fills_records<3>) \
    MEMPLACE_MOVED_TO_LIBC(X, pthread_getaffinity_np, "2.3.4", "2.32", fills<2, 1>) \
    X(sched_getaffinity, "@@", MEMPLACE_LIBC_SINCE("2.3.4"), fills<2, 1>) \
    X(realpath, "@@", MEMPLACE_LIBC_SINCE("2.3"), fills_blocks<1>) \
    MEMPLACE_OLD_STAT(X, __xstat, "2.2.5", 2) MEMPLACE_OLD_STAT(X, __lxstat, "2.2.5", 2) \
    MEMPLACE_OLD_STAT(X, __fxstat, "2.2.5", 2) MEMPLACE_OLD_STAT(X, __fxstatat, "2.4", 3)

#define MEMPLACE_MOVED_TO_LIBC(X, name, since, moved, ...) \
    X(name, "@@", MEMPLACE_LIBC_SINCE(since), __VA_ARGS__) X(name, "@", "GLIBC_" moved, __VA_ARGS__)
#define MEMPLACE_OLD_STAT(X, name, since, status) \
    X(name, "@", MEMPLACE_LIBC_SINCE(since), fills_records<status>) \
    X(name##64, "@", MEMPLACE_LIBC_SINCE(since), fills_records<status>)
// clang-format on
