#include "interposer/features/sources/modules.h"

#include <algorithm>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/site/image.h"
#include "policy/base/hash.h"
#include "policy/match/glob.h"
#include "policy/match/variable_name.h"

namespace memplace::sources {
namespace {

using loader::LoadedObject;

Range range_of(const LoadedObject& object, const match::ProgramHeader& segment) {
    return {object.bias + segment.p_vaddr, object.bias + segment.p_vaddr + segment.p_memsz};
}

/// What stays writable of a segment once the loader has done its work. It may be empty.
Range writable_part(const LoadedObject& object, const match::ProgramHeader& segment) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_W | PF_X)) != PF_W) return {};
    const Range whole = range_of(object, segment);
    const Range relro = object.segment(PT_GNU_RELRO);
    return whole.contains(relro.end - 1) || whole.contains(relro.begin) ? Range{relro.end, whole.end} : whole;
}

/// The loader, libc and the threads' runtimes hand their data to the kernel in ways that we cannot follow.
bool is_left_alone(std::string_view module) {
    return match::base_name(module).starts_with("ld-") || match::is_thread_runtime(module) || is_middleware(module);
}

bool names_variables(const plan::Rule& rule) {
    return !rule.variables.empty();
}

}  // namespace

Modules::Module* Modules::record_of(const LoadedObject& object) {
    Chain<Module>& chain = modules_[slot_of(object.bias, 6)];
    for (Module& module : chain) {
        if (module.object.bias == object.bias && module.object.name == object.name) return &module;
    }
    auto* module = metadata::create<Module>();
    if (module == nullptr) return nullptr;
    module->object = {metadata::keep(object.name), object.bias, {}};
    chain.add(*module);
    return module;
}

void Modules::look_for_new() {
    const TryLock lock(is_looking_);
    if (!lock) return;
    // A constant is an object only if a rule names it: it lies in the page cache, beside the code.
    const bool wants_constants = tracker_.selector.any_rule(names_variables);
    const Bytes smallest = std::max(tracker_.selector.smallest_of(Source::kStatic), os::page_size());
    Module* first_new = nullptr;
    loader::for_each_loaded([&](const LoadedObject& object) {
        const auto has_room = [&](const match::ProgramHeader& segment) {
            const Range part = writable_part(object, segment);
            return wants_constants || (!part.empty() && part.size() >= smallest);
        };
        Module* module = std::ranges::any_of(object.headers, has_room) ? record_of(object) : nullptr;
        if (module == nullptr || module->is_loaded) return;
        module->object.headers = object.headers;
        module->extent = object.extent();
        module->is_loaded = true;
        module->next_new = std::exchange(first_new, module);
    });
    for (Module* module = first_new; module != nullptr; module = module->next_new) {
        if (!is_left_alone(module->object.name)) stack_.run([&] { examine(*module); });
    }
}

void Modules::forget_unloaded() {
    for (const Chain<Module>& chain : modules_) {
        for (Module& module : chain) {
            if (!module.is_loaded || loader::is_still_loaded(module.object.name, module.object.bias)) continue;
            tracker_.end(module.extent, object::End::kGone,
                         [&](const Region& region, bool& is_wanted) { is_wanted = region.module == &module; });
            module.is_loaded = false;
        }
    }
}

void Modules::examine(Module& module) {
    const LoadedObject& object = module.object;
    if (module.path == nullptr) module.path = site::absolute_path(object);
    const std::uint64_t identity = site::Image::identity_of(object);
    const auto each = [&](std::string_view symbol, Range in_file) {
        consider(module, identity, {{object.bias + in_file.begin, object.bias + in_file.end}, symbol});
    };
    // The executable can be read even after a rebuild has replaced it.
    if (site::for_each_variable(object.name.empty() ? "/proc/self/exe" : module.path, identity, os::page_size(), each))
        return;
    // What the module exports has its names. All that lies between is one object.
    for (const match::ProgramHeader& segment : object.headers) {
        for (Range left = writable_part(object, segment); !left.empty();) {
            const std::optional<Region> named = tracker_.regions.first_in(left);
            consider(module, identity, {{left.begin, named ? named->object.range.begin : left.end}, {}});
            left.begin = named ? named->object.range.end : left.end;
        }
    }
}

void Modules::consider(const Module& module, std::uint64_t identity, const Variable& variable) {
    const LoadedObject& object = module.object;
    // A page that it shares with a neighbour stays where it is.
    const Range pages = variable.bytes.interior(os::page_size());
    const auto segment = std::ranges::find_if(object.headers, [&](const match::ProgramHeader& header) {
        return header.p_type == PT_LOAD && range_of(object, header).contains(pages.begin) &&
               range_of(object, header).contains(pages.end - 1);
    });
    if (pages.empty() || segment == object.headers.end()) return;
    if (const std::optional<Region> alias = tracker_.regions.first_in(pages); alias && alias->module == &module) return;
    const bool is_writable = writable_part(object, *segment).contains(pages.begin);

    const match::VariableName name(variable.symbol);
    const SiteId id{Hash().add(identity).add(variable.symbol).value()};
    const std::string_view alias = object.name.empty() ? os::program_name() : object.name;
    const auto holds = [&](const plan::Rule& rule, std::size_t /*index*/) {
        const auto names_it = [&](const plan::Text& pattern) {
            return variable.symbol.empty() ? match::names_module(pattern.view(), module.path)
                                           : name.matches(pattern.view());
        };
        if (names_variables(rule) ? std::ranges::none_of(rule.variables, names_it) : !is_writable) return false;
        const bool is_in_module = match::selects_module(rule, module.path) || match::selects_module(rule, alias);
        return tracker_.selector.holds_site(rule, is_in_module ? match::kModuleKey : 0, id);
    };
    const Bytes size = variable.bytes.size();
    Region region{
        .object = {.range = pages,
                   .source = Source::kStatic,
                   .rule = tracker_.selector.choose(Source::kStatic, size, holds),
                   .access = is_writable ? object::Access::kReadWrite : object::Access::kRead},
        .is_cached = pages.begin < range_of(object, *segment).begin + segment->p_filesz && !variable.symbol.empty(),
        .module = &module};
    if (!region.object.rule && !(is_writable && tracker_.selector.is_profiled(size))) return;
    tracker_.selector.give_site(region.object, id, nullptr,
                                variable.symbol.empty() ? match::base_name(module.path) : name.text());
    tracker_.count(region, 1, size);
    tracker_.begin(region, Contents::kMapped);
}

}  // namespace memplace::sources
