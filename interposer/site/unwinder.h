// Gets frame rules from libunwind, once for each return address.
//
// libunwind never sees the real stack. It takes one step in a make-believe one whose every word says where it was
// read, and the result is the rule. Used so, it takes no loader lock, keeps no stale rule and needs no descriptor. It
// lives in a link namespace of its own, so that neither it nor its dependencies change what the program binds to.
#pragma once

#include "interposer/loader/objects.h"
#include "interposer/site/frame_rule.h"

namespace memplace::site {

/// Call it once, while the loader may be asked. Returns why it failed, or null.
const char* load_unwinder();

/// The caller serialises calls, and provides a roomy stack.
FrameRule frame_rule_at(Address return_address, const loader::LoadedObject& object);

}  // namespace memplace::site
