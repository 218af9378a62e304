#include "profiler/analysis/wrappers.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "policy/base/text.h"
#include "policy/match/glob.h"
#include "policy/match/rules.h"

namespace memplace::analysis {
namespace {

// Matched against the name in lower case.
// clang-format off
constexpr auto kListedFunctions = std::to_array<std::string_view>({
    // Allocators, by the names that they usually have
    "operator new*", "*::operator new*", "*malloc", "*calloc", "*realloc", "*reallocarray", "*memalign",
    "*aligned_alloc", "*alloc_aligned", "*strdup", "*strndup", "*::alloc", "*::allocate", "*::reallocate",
    "*internal_alloc*", "*allocator::*", "*arena::*", "*::memory::*",
    // Containers, likewise
    "*::resize", "*::reserve", "*::push_back", "*::emplace_back",
    // Libraries of containers and arrays
    "std::*", "__gnu_cxx::*", "boost::*", "eigen::*", "kokkos::*", "thrust::*", "xt::*", "arma::*",
    "amrex::podvector::*", "amrex::basefab::*", "amrex::farraybox::*", "amrex::iarraybox::*", "amrex::*fabfactory::*",
    "amrex::fabarray::fabarray", "amrex::fabarray::define", "amrex::fabarray::allocfabs",
    "amrex::*multifab::*multifab", "amrex::*multifab::define",
    "petscmalloc*", "pymem_*", "_pymem_*", "pydatamem_*",
    // Language runtimes
    "_gfortran*", "for_alloc*", "__kmp*", "gomp_*",
    "alloc::*", "core::iter::*", "core::ops::*", "hashbrown::*", "ndarray::*", "<alloc::*", "<core::*", "<std::*",
    "<hashbrown::*", "<* as alloc::*", "__rust*", "__rdl_*",
    "runtime.*", "_cgo_*", "*._cfunc_*",
});
// clang-format on

/// The C and C++ libraries allocate only on behalf of their callers.
constexpr auto kListedModules = std::to_array<std::string_view>({"libc", "libc-2.*", "libstdc++", "libc++", "ld-*"});

/// Python packages that allocate on behalf of their callers.
constexpr auto kArrayPackages = std::to_array<std::string_view>({"numpy", "scipy", "torch", "pandas", "jax"});

/// More code than this does more than check a size, count it and report a failure.
constexpr Bytes kLargestWrapper = 512;

bool is_listed(const Frame& frame) {
    if (frame.python) return false;
    const auto names_module = [&](std::string_view pattern) { return match::names_module(pattern, frame.module); };
    return is_listed_wrapper(frame.call.location.function) || std::ranges::any_of(kListedModules, names_module);
}

using Frames = std::span<const std::size_t>;

/// The innermost frame of the user's own Python code. An installed program has none, nor has a library's worker thread.
/// Then it is the innermost of a package that is no library of arrays, or else of any Python code.
Frames::iterator python_origin(const std::vector<Frame>& frames, Frames path) {
    const auto rank_of = [&](std::size_t index) {
        const Frame& frame = frames[index];
        if (!frame.python) return 3;
        if (frame.python == match::PythonCode::kOwn) return 0;
        const std::string_view file = match::portable_python_path(frame.module);
        const bool has_arrays = std::ranges::count(kArrayPackages, file.substr(0, file.find('/'))) > 0;
        return frame.python == match::PythonCode::kInstalled && file.ends_with(".py") && !has_arrays ? 1 : 2;
    };
    const auto best = std::ranges::min_element(path, {}, rank_of);
    return frames[*best].python ? best : path.end();
}

/// Finds the functions that only pass on the requests of several distinct callers.
class CallGraph {
public:
    /// `path` has no listed wrappers.
    void add(const std::vector<const Frame*>& path) {
        for (std::size_t i = 0; i < path.size(); ++i) {
            if (path[i]->call.symbol.empty()) continue;
            Function& function = functions_[key_of(*path[i])];
            function.size = std::max(function.size, path[i]->call.function_size);
            const Frame* caller = i + 1 < path.size() ? path[i + 1] : nullptr;
            if (caller == nullptr || key_of(*caller) == key_of(*path[i])) continue;
            function.callers.insert(key_of(*caller));
            const Frame*& request = function.requests.try_emplace(caller, path[i]).first->second;
            function.has_own_requests = function.has_own_requests || request != path[i];
        }
    }

    bool passes_on(const Frame& frame) const {
        // A function with a single caller passes on what that one does, as in a chain of wrappers.
        auto function = functions_.find(key_of(frame));
        for (std::size_t step = 0; step < kSiteDepth && function != functions_.end(); ++step) {
            const auto& [size, callers, requests, has_own_requests] = function->second;
            if (size > kLargestWrapper || has_own_requests || callers.empty()) return false;
            if (callers.size() > 1) return true;
            function = functions_.find(*callers.begin());
        }
        return false;
    }

private:
    /// A module and a name. The nameless frames of a module count as one function, since they may be one.
    using Key = std::pair<std::string_view, std::string_view>;

    struct Function {
        Bytes size = 0;
        std::set<Key> callers;
        /// For each call of the function, the place in it that allocated.
        std::map<const Frame*, const Frame*> requests;
        /// One call led to allocations in several places, so the function decides what to allocate.
        bool has_own_requests = false;
    };

    static Key key_of(const Frame& frame) { return {frame.module, frame.call.location.function}; }

    std::map<Key, Function> functions_;
};

}  // namespace

std::span<const std::string_view> listed_wrappers() {
    return kListedFunctions;
}

bool is_listed_wrapper(std::string_view function) {
    // The code of a lambda that runs through std::function or std::thread is inlined into these.
    if (match::glob("std::*{lambda*::_M_invoke", function) || match::glob("std::*{lambda*::_M_run", function)) {
        return false;
    }
    const std::string name = lower_case(function);
    return std::ranges::any_of(kListedFunctions, [&](std::string_view pattern) { return match::glob(pattern, name); });
}

std::string_view stripped_module(const Model& model, const Site& site) {
    if (site.origin >= site.stack().size() || model.frames[site.stack()[site.origin]].python) return {};
    for (const std::size_t index : std::span(site.stack()).first(site.origin + 1)) {
        const Frame& frame = model.frames[index];
        const bool is_nameless = frame.call.location.function.empty() && !frame.module.empty() && !frame.stale;
        if (is_nameless && !match::is_thread_runtime(frame.module) && !is_listed(frame)) return frame.module;
    }
    return {};
}

const Frame* nearest_named_caller(const Model& model, const Site& site) {
    for (const std::size_t index : std::span(site.stack()).subspan(site.origin)) {
        const Frame& frame = model.frames[index];
        if (match::names_module("libc", frame.module) && index != site.stack()[site.origin]) break;  // before main
        if (frame.call.location.function.empty() || match::is_thread_runtime(frame.module) || is_listed(frame))
            continue;
        return &frame;
    }
    return nullptr;
}

void name_sites(const std::vector<Frame>& frames, std::vector<Site>& sites) {
    std::vector<bool> wrapper(frames.size());
    std::transform(frames.begin(), frames.end(), wrapper.begin(), is_listed);
    const auto own_frames = [](const Site& site) { return std::span(site.stack()).first(site.identity_depth); };

    CallGraph graph;
    for (const Site& site : sites) {
        std::vector<const Frame*> path;
        for (const std::size_t frame : own_frames(site)) {
            if (!wrapper[frame] && !frames[frame].python) path.push_back(&frames[frame]);
        }
        graph.add(path);
    }
    for (std::size_t i = 0; i < frames.size(); ++i) wrapper[i] = wrapper[i] || graph.passes_on(frames[i]);

    for (Site& site : sites) {
        const Frames path = own_frames(site);
        if (path.empty()) continue;
        const auto can_be_selected = [&](auto i) { return !wrapper[i] && !frames[i].call.symbol.empty(); };
        auto origin = python_origin(frames, path);
        if (origin == path.end()) origin = std::ranges::find_if(path, can_be_selected);
        if (origin == path.end()) origin = std::ranges::find_if(path, [&](auto i) { return !wrapper[i]; });
        if (origin == path.end()) --origin;  // of wrappers alone, the outermost says most
        site.origin = static_cast<std::size_t>(origin - path.begin());
        if (const symbols::Call& call = frames[*origin].call; !call.symbol.empty()) {
            site.function = call.location.function;
        }
    }
}

}  // namespace memplace::analysis
