#include "interposer/arch/x86_64/code/decoder.h"

#include "interposer/os/next_definition.h"
#include "interposer/support/metadata.h"

namespace memplace::code {
namespace {

constinit decltype(&ZydisDecoderDecodeFull) decode_fully = nullptr;
constinit ZydisDecoder decoder{};

}  // namespace

const char* load_decoder() {
    if (decode_fully != nullptr) return nullptr;
    void* library = dlopen(MEMPLACE_ZYDIS_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    decltype(&ZydisDecoderInit) prepare = nullptr;
    if (!os::look_up(library, "ZydisDecoderInit", prepare)) return metadata::keep(dlerror()).begin();
    prepare(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return os::look_up(library, "ZydisDecoderDecodeFull", decode_fully) ? nullptr : metadata::keep(dlerror()).begin();
}

bool decode(Address code, Bytes available, Instruction& instruction) {
    return ZYAN_SUCCESS(decode_fully(&decoder, reinterpret_cast<const void*>(code), available, &instruction.info,
                                     instruction.operands.data()));
}

}  // namespace memplace::code
