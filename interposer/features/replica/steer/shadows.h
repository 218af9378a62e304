// Reserves the addresses that layout.h needs, so that nothing else is mapped where a steered load may land.
#pragma once

#include "interposer/features/replica/steer/layout.h"

namespace memplace::steer {

/// Returns why it cannot, or null.
const char* reserve_shadows(const Layout& layout);
void release_shadows(const Layout& layout);

/// Asks the kernel whether the reservation is whole: a program can map over it by force. True if it will not say.
bool shadows_hold(const Layout& layout);

}  // namespace memplace::steer
