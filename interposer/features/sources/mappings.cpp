#include "interposer/features/sources/mappings.h"

#include <sys/mman.h>

#include "interposer/os/proc.h"
#include "policy/base/hash.h"
#include "policy/match/glob.h"

namespace memplace::sources {
namespace {

using object::Access;

/// An arena may open its reservation a page at a time. It then counts as opened in such steps, so that it makes few
/// objects.
constexpr Bytes kLeastOpened = 2 * kMiB;

Access access_of(int protection) {
    if ((protection & PROT_WRITE) != 0) return Access::kReadWrite;
    return (protection & PROT_READ) != 0 ? Access::kRead : Access::kNone;
}

bool is_shared(const MapCall& call) {
    return (call.flags & MAP_TYPE) != MAP_PRIVATE;
}

/// Stacks, code, and reserved huge pages, which the kernel cannot divide or take from another node.
bool is_never_taken(const MapCall& call) {
    return (call.protection & PROT_EXEC) != 0 || (call.flags & (MAP_STACK | MAP_GROWSDOWN | MAP_HUGETLB)) != 0;
}

}  // namespace

std::optional<Region> Mappings::describe(const MapCall& call, Source source, const Origin& origin, const File* file) {
    Selector& selector = tracker_.selector;
    // Each file and each kind of mapping has a site of its own, though one call may map them all.
    const std::string_view name = source == Source::kFile ? file->path : "";
    const auto id_for = [&](const site::Site& caller) {
        if (source == Source::kMmap) return caller.id;
        return SiteId{Hash().add(static_cast<std::uint64_t>(caller.id)).add(match::base_name(name)).value()};
    };
    const auto holds = [&](const plan::Rule& rule, std::size_t index) {
        if (source == Source::kFile && !rule.mapped_files.empty() && !files_.is_named_by(rule, file->status, name))
            return false;
        if (!rule.needs_site()) return true;
        const site::Site& caller = origin.site();
        return selector.holds_site(rule, caller.keys == nullptr ? 0 : site::keys_of_rule(caller.keys, index),
                                   id_for(caller));
    };
    const std::optional<std::size_t> rule = selector.choose(source, call.range.size(), holds);
    if ((!rule && !selector.is_profiled(call.range.size())) || origin.is_left_alone()) return std::nullopt;

    const site::Site& caller = origin.site();
    Region region{.object = {.range = call.range,
                             .source = source,
                             .site = &caller,
                             .rule = rule,
                             .access = access_of(call.protection)},
                  .origin = file == nullptr ? 0 : call.range.begin - Address{call.offset},
                  .is_private = !is_shared(call),
                  .is_cached = source == Source::kFile};
    if (source != Source::kMmap) selector.give_site(region.object, id_for(caller), &caller, name);
    return region;
}

void Mappings::enter(const MapCall& call, const Region& region) {
    const bool is_populated = (call.flags & (MAP_POPULATE | MAP_LOCKED)) != 0;
    Contents contents = is_populated ? Contents::kMapped : Contents::kNone;
    if (region.is_cached) contents = is_populated ? Contents::kReadAhead : Contents::kNewFile;
    if (region.object.source == Source::kShared && (call.flags & MAP_ANONYMOUS) == 0 && !is_populated)
        contents = Contents::kShared;
    tracker_.begin(region, contents, region.is_cached ? call.descriptor : -1);
}

void Mappings::after_map(const MapCall& call, const Origin& origin, const std::optional<Region>& replaced) {
    if (is_never_taken(call)) return;
    if ((call.flags & MAP_ANONYMOUS) == 0 && call.descriptor >= 0) return after_map_of_file(call, origin);
    const Source source = is_shared(call) ? Source::kShared : Source::kMmap;
    std::optional<Region> region = describe(call, source, origin, nullptr);
    const auto rank_of = [](const Region& one) { return one.object.rule.value_or(plan::kMaxRules); };
    if (replaced && replaced->object.source == source && (!region || rank_of(*replaced) <= rank_of(*region))) {
        region = replaced;
        region->object.range = call.range;
        region->object.access = access_of(call.protection);
    } else if (region) {
        tracker_.count(*region, 1, call.range.size());
    }
    if (region) enter(call, *region);
}

void Mappings::after_map_of_file(const MapCall& call, const Origin& origin) {
    using Kind = os::FileStatus::Kind;
    const Selector& selector = tracker_.selector;
    const Bytes size = call.range.size();
    // What others may only read counts as a file wherever it lies, so that a table in /dev/shm is found by its name.
    const bool is_read_only = access_of(call.protection) == Access::kRead;
    const Source if_no_file = is_shared(call) ? Source::kShared : Source::kMmap;
    if (size < selector.smallest_of(Source::kFile) && (is_read_only || size < selector.smallest_of(if_no_file))) return;

    File file{os::status_of(call.descriptor), {}};
    const auto takes_any_file = [&](const plan::Rule& rule) {
        return rule.sources.contains(Source::kFile) && rule.mapped_files.empty() && rule.takes(size);
    };
    if (file.status.kind == Kind::kOther) return;
    if (files_.is_known_unnamed(file.status) && !selector.is_profiled(size) && !selector.any_rule(takes_any_file))
        return;

    const os::ShortPath path = os::path_of(call.descriptor);
    file.path = path.view();
    if (is_of_kernel(file.path)) return;
    const bool is_memory =
        file.status.kind == Kind::kZeroes || (is_in_memory(file.path) && is_shared(call) && !is_read_only);
    const auto names_it = [&](const plan::Rule& rule) { return files_.is_named_by(rule, file.status, file.path); };
    if (file.status.kind == Kind::kRegular && !is_in_memory(file.path) && !selector.any_rule(names_it))
        files_.note_unnamed(file.status);
    const std::optional<Region> region = describe(call, is_memory ? if_no_file : Source::kFile, origin, &file);
    if (!region) return;
    tracker_.count(*region, 1, size);
    enter(call, *region);
}

void Mappings::after_remap(Range old, Range now, const Origin& origin, std::optional<Region> moved) {
    if (moved) {
        if (moved->origin != 0) moved->origin += now.begin - old.begin;
        moved->object.range = now;
        if (now.size() > old.size()) tracker_.count(*moved, 0, now.size() - old.size());
        return tracker_.begin(*moved, Contents::kMoved);
    }
    // As with realloc, a mapping that grows into a rule's sizes is matched like a new one.
    const Bytes smallest = tracker_.selector.smallest_of(Source::kMmap);
    const auto is_reached = [&](const plan::Rule& rule) { return !rule.takes(old.size()) && rule.takes(now.size()); };
    if (now.size() < smallest || (old.size() >= smallest && !tracker_.selector.any_rule(is_reached))) return;
    const MapCall call{now, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS};
    const std::optional<Region> region = describe(call, Source::kMmap, origin, nullptr);
    if (!region) return;
    bool is_anonymous = false;
    os::for_each_mapping([&](const os::Mapping& mapping) {
        if (mapping.range.contains(now.begin)) is_anonymous = mapping.rights == "rw-p" && mapping.file.empty();
    });
    if (!is_anonymous) return;
    tracker_.count(*region, 1, now.size());
    tracker_.begin(*region, Contents::kMapped);
}

void Mappings::before_protect(Range range, int protection) {
    if ((protection & PROT_EXEC) != 0) {
        tracker_.end(range, object::End::kLeaves);
        return;
    }
    const Access access = access_of(protection);
    tracker_.regions.note_access(range, access);
    if (access == Access::kNone) return;
    const auto is_reserved = [](const Region& region, bool& is_wanted) { is_wanted = region.is_reserved(); };
    for (Range left = range; !left.empty();) {
        const std::optional<Region> next = tracker_.regions.first_in(left);
        if (!next) return;
        const Range whole = next->object.range;
        left.begin = whole.end;
        const Range step = range.size() >= kLeastOpened
                               ? range
                               : Range{round_down(range.begin, kLeastOpened), round_up(range.end, kLeastOpened)};
        const Range part{std::max(whole.begin, step.begin), std::min(whole.end, step.end)};
        std::optional<Region> opened = next->is_reserved() ? tracker_.regions.take(part, is_reserved) : std::nullopt;
        if (!opened) continue;
        const bool is_all_open = range.begin <= opened->object.range.begin && opened->object.range.end <= range.end;
        opened->object.access = is_all_open ? access : Access::kMixed;
        tracker_.begin(*opened, opened->is_cached || !opened->is_private ? Contents::kMapped : Contents::kNone);
    }
}

}  // namespace memplace::sources
