// The functions of libc that write to memory, or hand it to the kernel, with what each does to its arguments.
// The effects are in effects.h. A function whose effect holds memory for the call may have six arguments at most.
// docs/replication.md lists them too.
//
// A third entry is the system call that the function makes. The runtime hears of those in every process.
#pragma once

// clang-format off
#define MEMPLACE_LIBC_CALLS(X)                                                                             \
    X(read, fills<1, 2>) X(__read_chk, fills<1, 2>)                                                        \
    X(pread, fills<1, 2>) X(pread64, fills<1, 2>) X(__pread_chk, fills<1, 2>) X(__pread64_chk, fills<1, 2>) \
    X(readv, scatters<1, 2>) X(preadv, scatters<1, 2>) X(preadv64, scatters<1, 2>)                         \
    X(preadv2, scatters<1, 2>) X(preadv64v2, scatters<1, 2>) X(process_vm_readv, scatters<1, 2>)           \
    X(vmsplice, scatters<1, 2>)                                                                            \
    X(fread, fills_items<0, 1, 2>) X(fread_unlocked, fills_items<0, 1, 2>)                                 \
    X(__fread_chk, fills_items<0, 2, 3>) X(__fread_unlocked_chk, fills_items<0, 2, 3>)                     \
    X(recv, fills<1, 2>) X(__recv_chk, fills<1, 2>)                                                        \
    X(recvfrom, receives_from)                                                                             \
    X(recvmsg, receives_message) X(recvmmsg, receives_messages)                                            \
    X(mq_receive, fills<1, 2>) X(mq_timedreceive, fills<1, 2>) X(msgrcv, receives_queued)                  \
    X(getrandom, fills<0, 1>) X(getentropy, fills<0, 1>) X(getdents64, fills<1, 2>)                        \
    X(getcwd, fills<0, 1>) X(__getcwd_chk, fills<0, 1>)                                                    \
    X(readlink, fills<1, 2>) X(__readlink_chk, fills<1, 2>) X(readlinkat, fills<2, 3>)                     \
    X(stat, fills_records<1>) X(stat64, fills_records<1>) X(lstat, fills_records<1>)                       \
    X(lstat64, fills_records<1>) X(fstat, fills_records<1>) X(fstat64, fills_records<1>)                   \
    X(fstatat, fills_records<2>) X(fstatat64, fills_records<2>) X(statx, fills_records<4>)                 \
    X(getrusage, fills_records<1>) X(pipe, fills_records<0>) X(pipe2, fills_records<0>)                    \
    X(accept, fills_records<1, 2>) X(accept4, fills_records<1, 2>) X(waitpid, fills_records<1>)            \
    X(poll, polls) X(__poll_chk, polls) X(select, fills_records<1, 2, 3, 4>) X(epoll_wait, awaits_events)  \
    X(madvise, advises, SYS_madvise) X(mprotect, keeps<0, 1>, SYS_mprotect)                                \
    X(pkey_mprotect, keeps<0, 1>, SYS_pkey_mprotect)                                                       \
    X(mlock, keeps<0, 1>, SYS_mlock) X(mlock2, keeps<0, 1>, SYS_mlock2) X(mlockall, nothing, SYS_mlockall) \
    X(syscall, nothing, kAnySystemCall) X(prctl, nothing, SYS_prctl) X(capset, nothing, SYS_capset)        \
    X(setrlimit, nothing, SYS_setrlimit) X(setrlimit64, nothing, SYS_setrlimit)                            \
    X(prlimit, nothing, SYS_prlimit64) X(prlimit64, nothing, SYS_prlimit64)                                \
    X(unshare, nothing, SYS_unshare) X(setns, nothing, SYS_setns) X(setgroups, nothing, SYS_setgroups)     \
    X(setuid, nothing, SYS_setuid) X(seteuid, nothing, SYS_setresuid) X(setreuid, nothing, SYS_setreuid)   \
    X(setgid, nothing, SYS_setgid) X(setegid, nothing, SYS_setresgid) X(setregid, nothing, SYS_setregid)   \
    X(setresuid, nothing, SYS_setresuid) X(setresgid, nothing, SYS_setresgid)                              \
    X(setvbuf, keeps_block<1>) X(setbuf, keeps_block<1>) X(setbuffer, keeps_block<1>)                      \
    X(aio_read, reads_later) X(aio_read64, reads_later)                                                    \
    X(lio_listio, lists_reads) X(lio_listio64, lists_reads)                                                \
    X(makecontext, makes_context)                                                                          \
    X(pthread_attr_setstack, keeps<1, 2>) X(clone, clones)
// clang-format on
