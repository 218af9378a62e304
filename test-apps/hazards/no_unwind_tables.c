// Built without unwind tables or frame pointers. It fills its frame with what might pass for addresses.
#include "test-apps/hazards/common.h"

void call_without_tables(Function function) {
    volatile size_t decoys[32];
    for (size_t index = 0; index < COUNT(decoys); ++index) decoys[index] = index % 2 ? (size_t)function : index << 40;
    function();
    CHECK(decoys[0] == 0);
}
