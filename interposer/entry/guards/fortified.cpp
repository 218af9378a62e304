// The fortified calls that a stub cannot stand for: one has seven arguments, and the other takes a signal mask.
// Each checks the size as libc's does, and then makes the plain call, which we guard.

#include <poll.h>
#include <sys/socket.h>

#include "interposer/entry/export.h"

// NOLINTBEGIN(*-reserved-identifier,*-naming,readability-inconsistent-declaration-parameter-name): libc's names
extern "C" {

[[noreturn]] void __chk_fail();

MEMPLACE_EXPORT ssize_t __recvfrom_chk(int socket, void* buffer, size_t size, size_t room, int flags, sockaddr* sender,
                                       socklen_t* sender_size) {
    if (size > room) __chk_fail();
    return recvfrom(socket, buffer, size, flags, sender, sender_size);
}

MEMPLACE_EXPORT int __ppoll_chk(pollfd* files, nfds_t count, const timespec* timeout, const sigset_t* set,
                                size_t room) {
    if (count > room / sizeof(pollfd)) __chk_fail();
    return ppoll(files, count, timeout, set);
}

}  // extern "C"
// NOLINTEND(*-reserved-identifier,*-naming,readability-inconsistent-declaration-parameter-name)
