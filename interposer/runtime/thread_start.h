// Starts the program's threads, so that each can take the claimed signals and is sampled from its first instruction.
#pragma once

#include <pthread.h>
#include <threads.h>

#include "policy/base/units.h"

namespace memplace::runtime {

/// What the program's `pthread_create` does, when called from `caller`.
int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*), void* argument,
                  Address caller);
/// The same for `thrd_create`, which does not call it.
int create_thread(thrd_t* thread, thrd_start_t body, void* argument, Address caller);

}  // namespace memplace::runtime
