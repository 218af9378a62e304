// Non-temporal stores of a few words, for records that are too short for stream/copier.h. Safe anywhere.
//
//   copy_words(to, from, size)   `to` and `size` are multiples of 8.
//   publish()                    Other processors now see all that this thread has written.
#pragma once

#ifdef __x86_64__
#include "interposer/arch/x86_64/stream/stores.h"
#else
#include "interposer/arch/aarch64/stream/stores.h"
#endif
