#include "interposer/observe/code/module_code.h"

#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "interposer/observe/code/system_calls.h"
#include "interposer/os/file.h"
#include "interposer/os/memory.h"

namespace memplace::code {

void for_each_piece_of_code(const loader::LoadedObject& module, Callback<std::span<const unsigned char>, Bytes> each) {
    const os::File file(module.name.empty() ? "/proc/self/exe" : module.name.data(), os::File::Mode::kRead);
    const Range room = os::map(64 * kKiB);
    for (const match::ProgramHeader& segment : module.headers) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
        const auto* loaded = reinterpret_cast<const unsigned char*>(module.bias + segment.p_vaddr);
        const bool is_readable = (segment.p_flags & PF_R) != 0;
        if (room.empty() && is_readable) each({loaded, segment.p_filesz}, 0);
        for (Bytes at = 0; at < segment.p_filesz && !room.empty(); at += room.size() - 2 * kSystemCallContext) {
            const Bytes size = std::min<Bytes>(room.size(), segment.p_filesz - at);
            const bool is_read = file.read_at(segment.p_offset + at, room.data(), size) == size;
            if (!is_read && !is_readable) continue;
            each({is_read ? static_cast<const unsigned char*>(room.data()) : loaded + at, size},
                 at == 0 ? Bytes{0} : kSystemCallContext);
        }
    }
    os::unmap(room);
}

bool is_go_with_libc(const loader::LoadedObject& program) {
    const char* names = program.dynamic_table<char>(DT_STRTAB);
    return program.has_go_runtime() && std::ranges::any_of(program.dynamic_symbols(), [&](const Elf64_Sym& symbol) {
               return std::strcmp(names + symbol.st_name, "pthread_create") == 0;
           });
}

bool sets_signal_actions_itself(const loader::LoadedObject& program) {
    if (is_go_with_libc(program)) return false;  // it has those instructions, and never comes to them
    bool sets = false;
    for_each_piece_of_code(program, [&](std::span<const unsigned char> text, Bytes from) {
        for_each_system_call(text, from, [&](std::optional<long> number) { sets |= number == SYS_rt_sigaction; });
    });
    return sets;
}

}  // namespace memplace::code
