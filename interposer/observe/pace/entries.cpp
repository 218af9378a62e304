#include "interposer/observe/pace/entries.h"

#include <algorithm>

#include "interposer/base/chain.h"
#include "interposer/observe/code/hook.h"
#include "interposer/os/aside.h"
#include "interposer/os/message.h"
#include "interposer/os/process.h"
#include "interposer/site/debug_files.h"
#include "interposer/site/image.h"
#include "interposer/support/helper_threads.h"
#include "interposer/support/lock.h"
#include "interposer/support/metadata.h"
#include "policy/match/function_name.h"
#include "policy/match/symbol_filter.h"

namespace memplace::pace {
namespace {

struct SeenModule {
    std::string_view name;
    Address bias;
    std::atomic<bool> is_loaded{true};
    bool is_stripped = false;  ///< a library whose debug file has not been tried
    SeenModule* next = nullptr;
};

struct Wish {
    std::string_view pattern;
    void (*callback)(void*);
    void* argument;
    std::atomic<const SeenModule*> matched_in{nullptr};
    std::atomic<bool> is_hooked{false};
    Wish* next = nullptr;
};

constinit Chain<Wish> wishes;
constinit Chain<SeenModule> seen;
constinit Mutex searching;  ///< keeps a fork from copying the loader's lock while we hold it
constinit os::SpareStack stack;
constinit std::atomic<bool> is_awaiting{false};

bool is_unmatched(const Wish& wish) {
    const SeenModule* module = wish.matched_in;
    return module == nullptr || !module->is_loaded;
}

bool is_waiting() {
    for (const Wish& wish : wishes) {
        if (is_unmatched(wish)) return true;
    }
    return false;
}

void hook_matches(Wish& wish, const site::SymbolTable& symbols, const SeenModule& module) {
    const Address bias = module.bias;
    const match::SymbolFilter filter(wish.pattern);
    Address previous = 0;  // aliases follow each other
    symbols.for_each_function([&](std::string_view symbol, Range code) {
        if (code.begin == previous || !filter.may_match(symbol) || match::is_fragment(symbol)) return;
        const match::FunctionName name(symbol);
        if (!name.matches(wish.pattern)) return;
        previous = code.begin;
        wish.matched_in = &module;
        const char* failure = code::hook_entry({bias + code.begin, bias + code.end}, wish.callback, wish.argument);
        if (failure != nullptr) return os::say("cannot follow the calls of ", name.plain(), ": ", failure);
        wish.is_hooked = true;
    });
}

/// Null unless it is new, or loaded anew.
SeenModule* newly_seen(const loader::LoadedObject& object) {
    for (SeenModule& module : seen) {
        if (module.bias == object.bias && module.name == object.name)
            return module.is_loaded.exchange(true) ? nullptr : &module;
    }
    auto* added = metadata::create<SeenModule>(metadata::keep(object.name), object.bias);
    if (added != nullptr) seen.add(*added);
    return added;
}

void search(const loader::LoadedObject& object) {
    SeenModule* module = newly_seen(object);
    if (module == nullptr || object.extent().contains(address_of(&wishes))) return;
    stack.run([&] {
        site::SymbolTable symbols;
        const char* path = object.name.empty() ? "/proc/self/exe" : site::absolute_path(object);
        const std::uint64_t identity = site::Image::identity_of(object);
        if (!symbols.load(path, identity)) return;
        if (object.name.empty()) site::add_stripped_functions(symbols, site::absolute_path(object), identity);
        for (Wish& wish : wishes) hook_matches(wish, symbols, *module);
        module->is_stripped = !object.name.empty() && symbols.debugging().is_stripped;
    });
}

/// That takes a run of the memplace command for each library, so it is only for the patterns that have matched nothing.
void search_debug_file(const loader::LoadedObject& object) {
    for (SeenModule& module : seen) {
        if (module.bias != object.bias || module.name != object.name) continue;
        if (!std::exchange(module.is_stripped, false) || !is_waiting()) return;
        stack.run([&] {
            site::SymbolTable symbols;
            const char* path = site::absolute_path(object);
            const std::uint64_t identity = site::Image::identity_of(object);
            if (!symbols.load(path, identity) || !site::add_stripped_functions(symbols, path, identity)) return;
            for (Wish& wish : wishes) {
                if (is_unmatched(wish)) hook_matches(wish, symbols, module);
            }
        });
    }
}

void search_new_modules() {
    const Lock lock(searching);
    loader::for_each_loaded([](const loader::LoadedObject& object) { search(object); });
    loader::for_each_loaded([](const loader::LoadedObject& object) { search_debug_file(object); });
}

}  // namespace

void on_entry(std::string_view pattern, void (*callback)(void*), void* argument) {
    if (auto* wish = metadata::create<Wish>(pattern, callback, argument)) wishes.add(*wish);
}

void hook_entries() {
    if (!is_waiting()) return;
    const char* failure = code::prepare_hooks();
    if (failure == nullptr) return search_new_modules();
    for (const Wish& wish : wishes) os::say("cannot follow the calls of ", wish.pattern, ": ", failure);
    wishes.clear();
}

void await_late_entries() {
    if (!is_waiting() || is_awaiting.exchange(true)) return;
    const auto body = [](void*) -> void* {
        // Libraries are mostly loaded early, so it looks ever less often.
        for (Nanoseconds pause = 2 * kMillisecond; is_waiting() && !helper_threads::must_end();) {
            os::sleep(pause);
            pause = std::min(pause + pause / 256, 250 * kMillisecond);
            search_new_modules();
        }
        is_awaiting = false;
        return nullptr;
    };
    helper_threads::start(body, nullptr);
}

void after_dlclose() {
    for (SeenModule& module : seen) {
        if (module.is_loaded && !loader::is_still_loaded(module.name, module.bias)) module.is_loaded = false;
    }
    await_late_entries();
}

bool is_hooked(std::string_view pattern) {
    for (const Wish& wish : wishes) {
        if (wish.pattern == pattern && wish.is_hooked) return true;
    }
    return false;
}

}  // namespace memplace::pace
