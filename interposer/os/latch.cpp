#include "interposer/os/latch.h"

#include <linux/futex.h>

#include "interposer/os/clock.h"
#include "interposer/os/syscall.h"

namespace memplace::os {

void Latch::open() {
    if (is_open_.exchange(1) == 0) call(SYS_futex, &is_open_, FUTEX_WAKE_PRIVATE, 1);
}

bool Latch::await(Nanoseconds longest) {
    const timespec timeout = as_timespec(longest);
    call(SYS_futex, &is_open_, FUTEX_WAIT_PRIVATE, 0, &timeout);
    return is_open();
}

}  // namespace memplace::os
