// Any bytes are an ELF file with some functions, or none. The os layer is replaced by one on the heap, where the
// sanitizer sees a read that is a single byte too long.

#include <cstddef>
#include <cstring>
#include <list>
#include <string>
#include <vector>

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "interposer/site/symbol_table.h"
#include "interposer/support/metadata.h"
#include "policy/base/fuzzing.h"
#include "policy/base/hash.h"

namespace memplace {
namespace {

std::string fuzzed_file;
std::list<std::vector<char>> fuzzed_memory;

}  // namespace

extern "C" long os::memplace_system_call(long number, long, long second, long, long, long, long) {
    if (number == SYS_fstat) reinterpret_cast<struct stat*>(second)->st_size = std::ssize(fuzzed_file);
    return 0;
}
os::File::File(const char*, Mode) : Descriptor(0) {}
std::string_view os::File::map_for_reading(Bytes offset, Bytes size) const {
    if (size == 0) return {};
    fuzzing::expect(offset <= fuzzed_file.size() && size <= fuzzed_file.size() - offset, "a mapping lies in the file");
    const Bytes lead = offset % alignof(std::max_align_t);
    const char* const start = fuzzed_file.data() + offset;
    return {fuzzed_memory.emplace_back(start - lead, start + size).data() + lead, size};
}
void os::unmap(Range) {}
void os::discard(Range) {}
void* metadata::allocate(Bytes size, Bytes) {
    return fuzzed_memory.emplace_back(size).data();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::uint64_t without_segments = Hash().value();
    fuzzed_file = fuzzing::text_of(data, size);
    site::SymbolTable().load("", without_segments);

    if (size >= sizeof(ElfW(Ehdr))) std::memset(&fuzzed_file[offsetof(ElfW(Ehdr), e_phnum)], 0, sizeof(ElfW(Half)));
    if (site::SymbolTable table; table.load("", without_segments)) {
        const auto read = [](std::string_view name) {
            fuzzing::expect(name.find('\0') == name.npos, "a name ends at NUL");
        };
        table.for_each_function([&](std::string_view name, Range code) {
            read(name);
            table.for_each_name(code.end - 1, read);
        });
    }
    site::for_each_variable("", without_segments, 0, [](std::string_view name, Range /*addresses*/) {
        fuzzing::expect(!name.empty() && name.find('\0') == name.npos, "a variable has a name, which ends at NUL");
    });
    fuzzed_memory.clear();
    return 0;
}

}  // namespace memplace
