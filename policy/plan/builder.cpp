#include "policy/plan/builder.h"

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "policy/plan/encoding.h"

namespace memplace::plan {

Builder::Builder() : memory_(std::calloc(1, kMaxPlanSize), std::free) {  // untouched pages cost nothing
    if (!memory_) throw std::bad_alloc();
    new (memory_.get()) Plan{.size = sizeof(Plan)};
}

void* Builder::take(Bytes size) {
    const Bytes start = plan().size;
    if (size > kMaxPlanSize - start) {
        throw InputError("the policy and its profile compile to more than the limit of " + format_bytes(kMaxPlanSize));
    }
    plan().size += round_up(size, alignof(Plan));
    return static_cast<char*>(memory_.get()) + start;
}

void Builder::set(Text& text, std::string_view value) {
    if (value.empty()) return;
    auto* letters = static_cast<char*>(take(value.size() + 1));
    text.point_at({letters, value.copy(letters, value.size())});
}

void Builder::set(Array<Text>& texts, const std::vector<std::string>& values) {
    const std::span elements = extend(texts, values.size());
    for (std::size_t i = 0; i < values.size(); ++i) set(elements[i], values[i]);
}

std::string Builder::encoded() {
    plan().checksum = checksum_of(plan());
    std::string text(encoded_size(plan().size), '\0');
    encode(plan(), text.data());
    return text;
}

}  // namespace memplace::plan
