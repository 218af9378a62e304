// In place of memkind.cpp, for a build without that library.

#include "interposer/os/file_memory.h"

namespace memplace::os {

const char* load_memkind() {
    return "this memplace was built without it";
}

FileMemory map_new_file(const char* /*directory*/, Bytes /*size*/) {
    return {.error = ELIBACC};
}

}  // namespace memplace::os
