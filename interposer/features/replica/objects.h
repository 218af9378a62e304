// Hands the static data and the mappings that a replicating rule takes to the protection, and says why if it cannot.
// The program's threads call it.
#pragma once

#include "interposer/features/replica/replicas.h"
#include "interposer/object/events.h"

namespace memplace::replica {

class Objects final : public object::Listener {
public:
    explicit Objects(Replicas& replicas) : replicas_(replicas) {}

    /// Where a mapping that the program leaves to the kernel should go, in case a rule replicates it. Otherwise 0.
    Address address_for_mapping(Bytes size, int protection, int flags) const;

    void on_birth(object::Object& object, const object::Birth& birth) override;
    void on_end(object::Object& object, object::End end) override;

private:
    /// These return why the object is not replicated, or null.
    const char* adopt_static(const object::Object& object, Protection::Origin origin);
    const char* adopt_file(const object::Object& object, const object::Birth& birth, Protection::Origin origin);

    Replicas& replicas_;
};

}  // namespace memplace::replica
