"""The kernel's own table of system calls, and through which of their arguments it may write."""

import ctypes
import re

from support.needs import require_program
from support.process import run

# Prints the prototype of every call, as root.
PRINT_TABLE = [
    *["sh", "-c"],
    "mount -t tracefs none /sys/kernel/tracing; cat /sys/kernel/tracing/events/syscalls/sys_enter_*/format",
]

RENAMED = {"newfstat": "fstat", "newlstat": "lstat", "newstat": "stat", "newuname": "uname", "sendfile64": "sendfile"}

# The prototypes lack `const` for these, though the kernel only reads them. A number picks one argument.
ONLY_READ = """
    bind connect epoll_ctl futimesat getcpu:2 init_module kexec_load mount mount_setattr mq_open msgsnd nanosleep:0
    open_by_handle_at pidfd_send_signal pselect6:5 reboot rt_sigprocmask:1 rt_sigqueueinfo rt_sigsuspend
    rt_tgsigqueueinfo sched_setaffinity sched_setparam sched_setscheduler semop semtimedop sendmsg sendto
    setdomainname setgroups sethostname setitimer:1 setrlimit setsockopt settimeofday shmat shmdt signalfd signalfd4
    timer_create:1 umount utime utimensat utimes
"""

# The prototypes give these as integers.
UNTYPED = {"ioctl": [2], "fcntl": [2], "prctl": [1], "ptrace": [3], "semctl": [3], "keyctl": [2], "arch_prctl": [1]}
UNTYPED |= {"sysfs": [2], "capget": [0, 1], "capset": [0]}

# libc's function of that name takes other arguments, or has the kernel write to a buffer of its own.
OTHER_IN_LIBC = {"clone", "getdents", "ppoll", "syslog"}


def call_numbers():
    macros = run([require_program("cpp", "cpp"), "-dM", "-include", "asm/unistd.h", "/dev/null"]).stdout
    return {name: int(number) for name, number in re.findall(r"#define __NR_(\w+) (\d+)", macros)}


def writing_calls(table):
    """Lines for kernel_writes: one for each argument that may be written, by `syscall` and by libc's function."""
    numbers = call_numbers()
    libc = ctypes.CDLL("libc.so.6")
    for event in table.split("name: sys_enter_")[1:]:
        name = RENAMED.get(event.split()[0], event.split()[0])
        types = re.findall(r"field:(.*?);", event.partition("__syscall_nr;")[2])
        # Calls that are newer than this machine's headers are all guarded alike, as some of those before them are.
        for index, kind in enumerate(types if name in numbers else []):
            is_written = ("*" in kind and not kind.startswith("const")) or index in UNTYPED.get(name, [])
            if not is_written or {name, f"{name}:{index}"} & set(ONLY_READ.split()):
                continue
            kinds = "".join("t" if n == index else "p" if "*" in other else "n" for n, other in enumerate(types))
            yield f"{numbers[name]} - {kinds} {name}\n"
            if hasattr(libc, name) and name not in OTHER_IN_LIBC:
                yield f"{numbers[name]} {name} {kinds}\n"
