#include "profiler/analysis/source_lines.h"

#include <algorithm>
#include <utility>

#include "policy/base/text.h"
#include "policy/match/glob.h"
#include "profiler/analysis/wrappers.h"

namespace memplace::analysis {
namespace {

using symbols::Location;

/// More callers than this make a label too long to read, and the site's id then tells it apart.
constexpr int kMostCallersNamed = 2;

/// The frame's own line comes last. Functions that are wrappers in any program are left out.
std::vector<const Location*> chain_of(const Frame& frame) {
    std::vector<const Location*> chain;
    for (const Location& inlined : frame.call.inlined) {
        if (!inlined.function.empty() && !is_listed_wrapper(inlined.function)) chain.push_back(&inlined);
    }
    chain.push_back(&frame.call.location);
    return chain;
}

std::string describe_line(const Frame& frame, const Location& location) {
    // A variable or a mapped file is named by a frame that has no code.
    if (location.file.empty() && (location.function.empty() || frame.module.empty())) return frame.name();
    const std::string place = location.file.empty()
                                  ? frame.address()
                                  : std::string(match::base_name(location.file)) + ':' + std::to_string(location.line);
    return (location.function.empty() ? frame.name() : location.function) + " (" + place + ')';
}

/// What the profile shows of one.
struct InlinedFunction {
    const Location* line = nullptr;
    const Location* caller = nullptr;
    bool has_several_lines = false;
    bool has_several_callers = false;
};

/// Notes `now` as the one line of its kind, and returns whether another was noted before.
bool is_another(const Location*& noted, const Location* now) {
    const Location* before = std::exchange(noted, now);
    return before != nullptr && (before->line != now->line || before->file != now->file);
}

struct Lookalike {
    std::vector<std::string> trail;
    SiteId id{};
    std::string distinction;
};

/// The trails of `alike` are the same before `depth`.
void tell_apart(const std::vector<Lookalike*>& alike, std::size_t depth, int callers_named) {
    if (alike.size() < 2) return;
    std::map<std::string_view, std::vector<Lookalike*>> by_call;
    for (Lookalike* one : alike)
        by_call[depth < one->trail.size() ? one->trail[depth] : std::string_view()].push_back(one);
    if (callers_named == kMostCallersNamed || (by_call.size() == 1 && by_call.begin()->first.empty())) {
        for (Lookalike* one : alike) one->distinction += " #" + format_site_id(one->id).substr(0, 8);
        return;
    }
    const bool names_caller = depth > 0 && by_call.size() > 1;
    for (const auto& [call, some] : by_call) {
        for (Lookalike* one : some) {
            if (names_caller && !call.empty()) one->distinction.append(" < ").append(call);
        }
        tell_apart(some, depth + 1, callers_named + (names_caller ? 1 : 0));
    }
}

}  // namespace

SourceLines::SourceLines(const Model& model) : model_(model) {
    std::map<std::string_view, InlinedFunction> functions;
    for (const Site& site : model.sites) {
        const Frame* frame = origin_of(site);
        if (frame == nullptr || own_lines_.contains(frame)) continue;
        const Chain& chain = own_lines_[frame] = chain_of(*frame);
        for (std::size_t i = 0; i + 1 < chain.size(); ++i) {
            InlinedFunction& function = functions[chain[i]->function];
            function.has_several_lines |= is_another(function.line, chain[i]);
            function.has_several_callers |= is_another(function.caller, chain[i + 1]);
        }
    }
    // An inlined function that allocates in one line for several callers only passes their requests on.
    for (auto& [frame, chain] : own_lines_) {
        auto first_own = chain.begin();
        for (auto line = chain.begin(); line + 1 != chain.end(); ++line) {
            const InlinedFunction& function = functions.at((*line)->function);
            if (function.has_several_lines) break;
            if (function.has_several_callers) first_own = line + 1;
        }
        chain.erase(chain.begin(), first_own);
    }
}

const Frame* SourceLines::origin_of(const Site& site) const {
    if (site.origin >= site.stack().size()) return nullptr;
    const Frame& frame = model_.frames[site.stack()[site.origin]];
    return model_.label(site).starts_with(frame.name()) ? &frame : nullptr;
}

std::string SourceLines::label(const Site& site) const {
    const Frame* frame = origin_of(site);
    return frame != nullptr ? describe_line(*frame, *own_lines_.at(frame).front()) : model_.label(site);
}

bool SourceLines::is_inlined(const Site& site) const {
    const Frame* frame = origin_of(site);
    return frame != nullptr && own_lines_.at(frame).size() > 1;
}

std::vector<std::string> SourceLines::trail(const Site& site) const {
    if (origin_of(site) == nullptr) return {model_.label(site)};
    std::vector<std::string> calls;
    for (std::size_t depth = site.origin; depth < site.stack().size(); ++depth) {
        const Frame& frame = model_.frames[site.stack()[depth]];
        for (const Location* line : depth == site.origin ? own_lines_.at(&frame) : chain_of(frame))
            calls.push_back(describe_line(frame, *line));
    }
    return calls;
}

std::vector<std::string> SourceLines::distinctions(const std::vector<const Site*>& sites) const {
    std::vector<Lookalike> all(sites.size());
    std::vector<Lookalike*> alike(sites.size());
    for (std::size_t i = 0; i < sites.size(); ++i) alike[i] = &(all[i] = {trail(*sites[i]), sites[i]->id});
    tell_apart(alike, 0, 0);
    std::vector<std::string> found(sites.size());
    std::ranges::transform(all, found.begin(), &Lookalike::distinction);
    return found;
}

}  // namespace memplace::analysis
