// Tells features when an object of a source other than the heap begins, is split and ends. Such an object is in the
// index, at Level::kPages, from before its birth until after its end, if a rule has taken it or a profile wants it.
//
// A move by mremap is an end and then a birth. Addresses that are only reserved are no object until they are opened.
// The calls come on the program's thread, which is Busy.
#pragma once

#include "interposer/object/index.h"

namespace memplace::object {

/// What is known of an object only at its birth.
struct Birth {
    int descriptor = -1;     ///< the program's own, of a file that it has just mapped; otherwise -1
    Bytes offset = 0;        ///< of the first page in that file
    bool is_private = true;  ///< writes stay in this process
    bool is_empty = false;   ///< it is new anonymous memory, of which no page is there yet
};

enum class End : std::uint8_t {
    kUnmapped,  ///< it is about to be unmapped
    kLeaves,    ///< its contents may live on, as the program made them: it moves, becomes code, or is to be mapped over
    kGone,      ///< it has gone already, as by dlclose, and the addresses may be another's
};

class Listener {
public:
    /// After its rule has bound it, with no lock held. Static data may be in use already; a new mapping is not.
    virtual void on_birth(Object& /*object*/, const Birth& /*birth*/) {}
    /// `first` ends where `second` now begins, and one of them is about to end. This call is under a lock.
    virtual void on_split(Object& /*first*/, Object& /*second*/) {}
    /// With no lock held.
    virtual void on_end(Object& /*object*/, End /*end*/) {}

    Listener* next = nullptr;

protected:
    ~Listener() = default;
};

/// The one that was added last.
[[gnu::visibility("hidden")]] inline constinit Listener* listeners = nullptr;

/// Call it in Feature::start, so that it hears of the static data that is loaded already.
inline void listen(Listener& listener) {
    listener.next = listeners;
    listeners = &listener;
}

void for_each_listener(const auto& each) {
    for (Listener* listener = listeners; listener != nullptr; listener = listener->next) each(*listener);
}

}  // namespace memplace::object
