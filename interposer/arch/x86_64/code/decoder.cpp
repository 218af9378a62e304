#include "interposer/arch/x86_64/code/decoder.h"

#include <dlfcn.h>

#include "interposer/os/metadata.h"

namespace memplace::code {
namespace {

constinit decltype(&ZydisDecoderDecodeFull) decode_fully = nullptr;
constinit ZydisDecoder decoder{};

}  // namespace

const char* load_decoder() {
    if (decode_fully != nullptr) return nullptr;
    void* library = dlopen(MEMPLACE_ZYDIS_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    void* prepare = library == nullptr ? nullptr : dlsym(library, "ZydisDecoderInit");
    void* run = prepare == nullptr ? nullptr : dlsym(library, "ZydisDecoderDecodeFull");
    if (run == nullptr) return os::keep(dlerror()).begin();
    reinterpret_cast<decltype(&ZydisDecoderInit)>(prepare)(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    decode_fully = reinterpret_cast<decltype(decode_fully)>(run);
    return nullptr;
}

bool decode(Address code, Bytes available, Instruction& instruction) {
    return ZYAN_SUCCESS(decode_fully(&decoder, reinterpret_cast<const void*>(code), available, &instruction.info,
                                     instruction.operands.data()));
}

}  // namespace memplace::code
