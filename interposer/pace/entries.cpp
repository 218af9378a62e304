#include "interposer/pace/entries.h"

#include <algorithm>

#include "interposer/code/hook.h"
#include "interposer/os/aside.h"
#include "interposer/os/chain.h"
#include "interposer/os/lock.h"
#include "interposer/os/message.h"
#include "interposer/os/metadata.h"
#include "interposer/os/process.h"
#include "interposer/site/image.h"
#include "policy/match/function_name.h"
#include "policy/match/symbol_filter.h"

namespace memplace::pace {
namespace {

struct Wish {
    std::string_view pattern;
    void (*callback)(void*);
    void* argument;
    std::atomic<bool> has_matched{false};
    std::atomic<bool> is_hooked{false};
    Wish* next = nullptr;
};

struct SeenModule {
    std::string_view name;
    Address bias;
    SeenModule* next = nullptr;
};

constinit os::Chain<Wish> wishes;
constinit os::Chain<SeenModule> seen;
constinit os::Mutex searching;  ///< keeps a fork from copying the loader's lock while we hold it
constinit os::SpareStack stack;

bool is_waiting() {
    for (const Wish& wish : wishes) {
        if (!wish.has_matched) return true;
    }
    return false;
}

void hook_matches(Wish& wish, const site::SymbolTable& symbols, Address bias) {
    const match::SymbolFilter filter(wish.pattern);
    Address previous = 0;  // aliases follow each other
    symbols.for_each_function([&](std::string_view symbol, Range code) {
        if (code.begin == previous || !filter.may_match(symbol) || match::is_fragment(symbol)) return;
        const match::FunctionName name(symbol);
        if (!name.matches(wish.pattern)) return;
        previous = code.begin;
        wish.has_matched = true;
        const char* failure = code::hook_entry({bias + code.begin, bias + code.end}, wish.callback, wish.argument);
        if (failure != nullptr) return os::say("cannot follow the calls of ", name.plain(), ": ", failure);
        wish.is_hooked = true;
    });
}

bool is_new(const os::LoadedObject& object) {
    for (const SeenModule& module : seen) {
        if (module.bias == object.bias && module.name == object.name) return false;
    }
    auto* added = os::create<SeenModule>(os::keep(object.name), object.bias);
    if (added != nullptr) seen.add(*added);
    return added != nullptr;
}

void search(const os::LoadedObject& object) {
    if (!is_new(object) || object.extent().contains(address_of(&wishes))) return;
    stack.run([&] {
        site::SymbolTable symbols;
        const char* path = object.name.empty() ? "/proc/self/exe" : site::absolute_path(object);
        if (!symbols.load(path, site::Image::identity_of(object))) return;
        for (Wish& wish : wishes) hook_matches(wish, symbols, object.bias);
    });
}

void search_new_modules() {
    const os::Lock lock(searching);
    os::for_each_loaded([](const os::LoadedObject& object) { search(object); });
}

}  // namespace

void on_entry(std::string_view pattern, void (*callback)(void*), void* argument) {
    if (auto* wish = os::create<Wish>(pattern, callback, argument)) wishes.add(*wish);
}

void hook_entries() {
    if (!is_waiting()) return;
    const char* failure = code::prepare_hooks();
    if (failure == nullptr) return search_new_modules();
    for (const Wish& wish : wishes) os::say("cannot follow the calls of ", wish.pattern, ": ", failure);
    wishes.clear();
}

void await_late_entries() {
    if (!is_waiting()) return;
    const auto body = [](void*) -> void* {
        // Libraries are mostly loaded early, so it looks ever less often.
        for (Nanoseconds pause = 2 * kMillisecond; is_waiting() && !os::is_last_thread();) {
            os::sleep(pause);
            pause = std::min(pause + pause / 256, 250 * kMillisecond);
            search_new_modules();
        }
        return nullptr;
    };
    os::start_thread(body, nullptr);
}

bool is_hooked(std::string_view pattern) {
    for (const Wish& wish : wishes) {
        if (wish.pattern == pattern && wish.is_hooked) return true;
    }
    return false;
}

}  // namespace memplace::pace
