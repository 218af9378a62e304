// Makes placed blocks safe with the functions of other allocators that a program can reach past our exports.
//
// A library that is opened with RTLD_DEEPBIND binds to libc's own free. A program may also pass what malloc gave it to
// __libc_free, free_sized, sdallocx, tc_free or mi_realloc. We cannot export such names, since programs test for them
// to learn which allocator they have. So the allocators' own symbols are pointed at stubs of ours. A stub handles a
// placed block, and passes any other to the very function that was called.
#pragma once

namespace memplace::runtime {

/// Only for our start, before the first block is placed.
void redirect_allocator_entries();

}  // namespace memplace::runtime
