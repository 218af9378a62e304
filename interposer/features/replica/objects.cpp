#include "interposer/features/replica/objects.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "interposer/arena/promises.h"
#include "interposer/loader/objects.h"
#include "interposer/os/mappings.h"
#include "interposer/os/memory.h"
#include "policy/match/glob.h"

namespace memplace::replica {
namespace {

using object::Access;
using plan::Source;

/// Smaller objects are left as they are. Each that is replicated has a chunk to itself, and the kernel would have
/// joined anonymous mappings with their neighbours.
Bytes least_size(Source source) {
    return source == Source::kMmap ? kChunk : 64 * kKiB;
}

/// With only one memory to choose from, the page cache is the copy that all processes share.
bool gains_on_page_cache(const ReplicatedRule& replicated) {
    return replicated.homes().size() > 1 || replicated.homes()[0].best != replicated.homes()[0].second;
}

}  // namespace

Address Objects::address_for_mapping(Bytes size, int protection, int flags) const {
    constexpr int kHarmless = MAP_PRIVATE | MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_POPULATE;
    const Source source = (flags & MAP_ANONYMOUS) != 0 ? Source::kMmap : Source::kFile;
    const bool is_fit =
        source == Source::kFile ? protection == PROT_READ : (flags & MAP_SHARED) == 0 && (protection & PROT_EXEC) == 0;
    if (size < least_size(source) || !is_fit || (flags & ~kHarmless) != 0) return 0;
    const auto may_take = [&](const ReplicatedRule* replicated) {
        return replicated->rule.sources.contains(source) && replicated->rule.takes(round_up(size, os::page_size())) &&
               (source != Source::kFile || gains_on_page_cache(*replicated));
    };
    return std::ranges::any_of(replicas_.replicated_rules(), may_take) ? replicas_.adoption().address_for_mapping(size)
                                                                       : 0;
}

const char* Objects::adopt_static(const object::Object& object, Protection::Origin origin) {
    const std::optional<loader::LoadedObject> executable = loader::find_loaded(getauxval(AT_PHDR));
    const bool is_lasting = executable && executable->extent().contains(object.range.begin);
    const std::optional<Address> shift = replicas_.adoption().add_stand_in(object.range, is_lasting);
    if (!shift) return "there is too much static data";
    origin.shift = *shift;
    replicas_.protection().adopt({object.range.begin + *shift, object.range.end + *shift}, origin);
    return nullptr;
}

const char* Objects::adopt_file(const object::Object& object, const object::Birth& birth, Protection::Origin origin) {
    const Address first_byte = object.range.begin - birth.offset;
    origin.kind = Chunk::Kind::kFile;
    origin.file = replicas_.files().enter(os::path_of(birth.descriptor).view(), birth.descriptor, first_byte,
                                          birth.is_private, origin.rule);
    if (origin.file == nullptr) return "too many files are mapped";
    // Pages beyond the file's end cannot be read.
    const Address end = std::min(object.range.end, first_byte + round_up(origin.file->version.size, os::page_size()));
    replicas_.protection().adopt({object.range.begin, end}, origin);
    --origin.file->users;
    return nullptr;
}

void Objects::on_birth(object::Object& object, const object::Birth& birth) {
    if (object.source == Source::kMmap) {
        arena::promises.add(object.range.size());
        arena::promises.keep_to_limit();
    }
    RuleProtector* replicated = object.rule ? replicas_.protector_of(*object.rule) : nullptr;
    if (replicated == nullptr || object.source == Source::kShared || object.range.size() < least_size(object.source))
        return;
    const bool is_read_only = object.access == Access::kRead;
    const bool is_cached = object.source == Source::kFile || (object.source == Source::kStatic && is_read_only);
    if (is_cached && is_read_only && !gains_on_page_cache(*replicated)) return;

    const Protection::Origin origin{is_read_only ? Chunk::Kind::kConstant : Chunk::Kind::kWritable, *object.rule};
    const char* why_not = nullptr;
    if (object.source == Source::kStatic) {
        why_not = adopt_static(object, origin);
    } else if (object.access != (is_cached ? Access::kRead : Access::kReadWrite)) {
        why_not = is_cached ? "it is mapped for writing" : "it is not all open for writing";
    } else if ((is_cached && birth.descriptor < 0) || !replicas_.adoption().note_mapping(object.range)) {
        why_not = "the program has chosen its address or special flags, or has moved it";
    } else if (is_cached) {
        why_not = adopt_file(object, birth, origin);
    } else {
        replicas_.protection().adopt(object.range, origin);
    }
    if (replicated->is_on_request()) return;  // nobody has asked for copies yet
    if (why_not != nullptr) {
        replicated->note(Obstacle::kRefusedObject, object.name == nullptr ? "a mapping" : match::base_name(object.name),
                         " is not replicated, since ", why_not);
    } else {
        (is_read_only ? replicated->has_read_only_data : replicated->has_writable_data) = true;
        replicas_.note_use(object.range.size());
    }
}

void Objects::on_end(object::Object& object, object::End end) {
    using Contents = Protection::Contents;
    if (object.source == Source::kMmap) arena::promises.withdraw(object.range.size());
    if (!object.rule || replicas_.protector_of(*object.rule) == nullptr) return;
    const Contents contents = end == object::End::kGone     ? Contents::kGone
                              : end == object::End::kLeaves ? Contents::kKept
                                                            : Contents::kDropped;
    if (object.source == Source::kStatic) {
        replicas_.for_each_protected_part(object.range,
                                          [&](Range part) { replicas_.protection().disown(part, contents); });
        replicas_.adoption().remove_stand_ins_within(object.range);
    } else if (replicas_.adoption().is_for_mappings(object.range.begin)) {
        replicas_.protection().disown(object.range, contents);
        if (end == object::End::kUnmapped) replicas_.adoption().note_unmapped(object.range);
    }
}

}  // namespace memplace::replica
