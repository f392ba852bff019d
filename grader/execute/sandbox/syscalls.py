"""The system calls that a notebook may make. Any other fails as if the kernel lacked it."""

import ctypes
import errno
import fcntl
import functools
import os
import socket
import tempfile
import termios
from collections.abc import Callable

import pyseccomp as seccomp
from pyseccomp import EQ, MASKED_EQ, NE, Arg

FREE = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range dup dup2 dup3
    pipe pipe2 sendfile copy_file_range splice ftruncate fsync fdatasync fadvise64 flock creat
    stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents
    getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat
    symlink symlinkat mknod mknodat
    brk mmap munmap mremap mprotect madvise msync mincore membarrier get_mempolicy mbind
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
    eventfd eventfd2 timerfd_create timerfd_settime timerfd_gettime
    sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername getsockopt setsockopt
    fork vfork execve exit exit_group wait4 waitid pidfd_open futex set_robust_list set_tid_address rseq arch_prctl
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigpending rt_sigtimedwait sigaltstack pause
    restart_syscall kill tgkill alarm getitimer setitimer timer_create timer_settime timer_delete
    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times
    getpid getppid gettid getuid geteuid getgid getegid getresuid getresgid getgroups getpgid getpgrp getsid
    getrlimit getrusage getpriority getcpu getrandom uname sysinfo
    sched_yield sched_getaffinity sched_getparam sched_getscheduler sched_get_priority_max sched_get_priority_min
""".split()  # noqa: SIM905

# These report success and do nothing. seccomp cannot see which file is meant, and copying one calls them.
# With `setpgid` in the seal, every process also stays in the run's group, so that one signal ends them all.
IGNORED = """
    chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat futimesat setsid
""".split()  # noqa: SIM905

ATTRIBUTES = [f"{kind}{verb}xattr" for kind in ("", "l", "f") for verb in ("get", "set", "list", "remove")]
REFUSED = ["socket", "connect", "bind", "listen", "ptrace", "truncate"]
IOCTLS = [termios.TCGETS, termios.TIOCGWINSZ, termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX]
# Not F_SETOWN or F_SETLEASE, by which the kernel would signal or stall another process.
FCNTLS = [
    *(fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL),
    *(fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW),
]
NEW_NAMESPACES = 0x7E020000  # every CLONE_NEW… flag of `clone`
SOCKET_KIND = 0xF  # the other bits of a socket's type are flags
INSTRUCTION_BYTES = 8
PR_SET_NAME, PR_GET_NAME, PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 15, 16, 22, 2
PR_SET_PDEATHSIG, PR_SET_NO_NEW_PRIVS = 1, 38
LANDLOCK_RESTRICT_SELF = 446  # on every architecture; an older libseccomp does not know its name
DENY, ABSENT, IGNORE = seccomp.ERRNO(errno.EPERM), seccomp.ERRNO(errno.ENOSYS), seccomp.ERRNO(0)
# A checkpoint's fork needs these to shut itself in. Each has what the seal then answers, and any conditions.
UNTIL_SEALED: list[tuple[int, str | int, list[Arg]]] = [
    (IGNORE, "setpgid", []),
    (ABSENT, "seccomp", []),
    (ABSENT, LANDLOCK_RESTRICT_SELF, []),
    *((ABSENT, "prctl", [Arg(0, EQ, option)]) for option in (PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS)),
]


class Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_char_p))


def _rules() -> seccomp.SyscallFilter:
    rules = seccomp.SyscallFilter(ABSENT)
    rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)  # a binary tree, which the kernel is quicker to load

    def add(action: int, name: str, *conditions: Arg) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # architectures differ
            rules.add_rule(action, name, *conditions)

    actions = {seccomp.ALLOW: FREE, IGNORE: IGNORED, seccomp.ERRNO(errno.ENOTSUP): ATTRIBUTES, DENY: REFUSED}
    for action, names in actions.items():
        for name in names:
            add(action, name)
    for name, position, values in (
        ("ioctl", 1, IOCTLS),
        ("fcntl", 1, FCNTLS),
        ("prctl", 0, [PR_SET_NAME, PR_GET_NAME]),
    ):
        for value in values:
            add(seccomp.ALLOW, name, Arg(position, EQ, value))
    for name, flags in (("open", 1), ("openat", 2)):  # before version 3, Landlock lets a mere reader truncate
        add(seccomp.ALLOW, name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            add(seccomp.ALLOW, name, Arg(flags, MASKED_EQ, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | mode))
    add(seccomp.ALLOW, "clone", Arg(0, MASKED_EQ, NEW_NAMESPACES, 0))
    add(seccomp.ALLOW, "prlimit64", Arg(0, EQ, 0))
    # A datagram pair could send to any socket by its path.
    add(seccomp.ALLOW, "socketpair", Arg(0, EQ, socket.AF_UNIX), Arg(1, MASKED_EQ, SOCKET_KIND, socket.SOCK_STREAM))
    for _, call, conditions in UNTIL_SEALED:
        rules.add_rule(seccomp.ALLOW, call, *conditions)
    return rules


@functools.cache
def compile_filter() -> Callable[[], None]:
    return _compiled(_rules())


@functools.cache
def compile_seal() -> Callable[[], None]:
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for action, call, conditions in UNTIL_SEALED:
        rules.add_rule(action, call, *conditions)
    return _compiled(rules)


def _compiled(rules: seccomp.SyscallFilter) -> Callable[[], None]:
    """What loads the filter: libseccomp would compile it again in every fork."""
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        code = file.read()
    program, prctl = Program(len(code) // INSTRUCTION_BYTES, code), ctypes.CDLL(None, use_errno=True).prctl

    def load() -> None:
        if prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), ctypes.byref(program)):
            raise OSError(ctypes.get_errno(), "the seccomp filter was refused")

    return load


def forbid_signals_to_others() -> None:
    """For where Landlock does not do it."""
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in ("kill", "tgkill"):
        rules.add_rule(DENY, name, Arg(0, NE, os.getpid()))
    rules.load()
