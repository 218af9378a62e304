// Code is rewritten on x86-64 only.

#include "interposer/observe/code/hook.h"

#include "interposer/observe/code/go_exit.h"
#include "interposer/observe/code/original.h"

namespace memplace::code {

const char* prepare_hooks() {
    return "functions can be hooked on x86-64 only";
}

const char* hook_entry(Range /*function*/, void (* /*callback*/)(void*), void* /*argument*/) {
    return prepare_hooks();
}

Address original_of(Address instruction) {
    return instruction;
}

Address original_of_return(Address return_address) {
    return return_address;
}

void hook_go_exit(void (* /*finish*/)()) {}

void release_spare_addresses() {}

}  // namespace memplace::code
