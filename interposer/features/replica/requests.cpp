#include "interposer/features/replica/requests.h"

#include "interposer/features/replica/replicas.h"

namespace memplace::replica {
namespace {

RuleProtector* protector_of(std::optional<std::size_t> rule) {
    return Replicas::instance() == nullptr || !rule ? nullptr : Replicas::instance()->protector_of(*rule);
}

void for_each_part(const object::Object& object, Callback<Protection&, Range> each) {
    if (protector_of(object.rule) == nullptr) return;
    Replicas& replicas = *Replicas::instance();
    replicas.for_each_protected_part(object.range, [&](Range part) { each(replicas.protection(), part); });
}

}  // namespace

const char* why_not(const object::Object& object) {
    using object::Source;
    if (protector_of(object.rule) == nullptr) return "this system cannot protect and copy pages";
    if (object.source == Source::kShared) return "other processes may write to it";
    if (object.source == Source::kHeap && !object.lies_in_arena()) return "it is the C library's own heap";
    const bool needs_protection = object.source != Source::kFile || object.access != object::Access::kRead;
    if (needs_protection && Replicas::instance()->protection().has_ended())
        return "the program has a writer that memplace cannot see";
    bool is_known = object.source == Source::kHeap;
    for_each_part(object, [&](const Protection& protection, Range part) {
        protection.for_each_chunk(part, [&](Range, const Chunk& chunk) { is_known |= chunk.used != 0; });
    });
    return is_known ? nullptr : "its size, or the way in which it is mapped, rules that out";
}

bool request(const object::Object& object) {
    bool is_possible = false;
    for_each_part(object, [&](Protection& protection, Range part) {
        protection.for_each_chunk(part, [&](Range, const Chunk& chunk) {
            is_possible |= chunk.used != 0 && !chunk.is_pinned() && !protection.has_ended_for(chunk);
        });
        if (!is_possible) return;
        protection.request(part);
        if (object.entry == nullptr) return;  // a hoard never ends
        // An object that has ended meanwhile must leave no request behind: its pages may be unmapped at any time.
        const std::optional<object::Object> now = object::Index::of_process()->find(object.level, object.range.begin);
        is_possible = now && now->range.begin == object.range.begin && now->range.end >= object.range.end;
        if (!is_possible) protection.withdraw_request(part);
    });
    if (is_possible) Replicas::instance()->begin_work();
    return is_possible;
}

void withdraw(const object::Object& object) {
    for_each_part(object, [](Protection& protection, Range part) { protection.withdraw_request(part); });
}

std::optional<double> time_to_copy_byte() {
    return CopyWriter::time_for_byte();
}

Bytes sealed_bytes_of(const object::Object& object) {
    Bytes sealed = 0;
    for_each_part(object, [&](const Protection& protection, Range range) {
        protection.for_each_chunk(range, [&](Range part, const Chunk& chunk) {
            if (chunk.state == Chunk::State::kSealed) sealed += part.size();
        });
    });
    return sealed;
}

}  // namespace memplace::replica
