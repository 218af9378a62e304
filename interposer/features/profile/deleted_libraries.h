// Copies into the profile's directory the libraries that the program has loaded and then deleted, as compilers that run
// within a program do, so that a report can still name their frames.
#pragma once

#include "interposer/base/chain.h"
#include "interposer/features/profile/feature.h"
#include "interposer/loader/objects.h"

namespace memplace::features {

class DeletedLibraries final : public Feature {
public:
    DeletedLibraries(const Context& context, const Profiling& profiling) : Feature(context), profiling_(profiling) {}

    /// Call it as a library is loaded. A file that is new, and so may be a temporary one, is mapped until the end.
    void note_load(const loader::LoadedObject& library);

    void finish() override;

private:
    struct Library {
        const char* path;
        std::uint64_t identity;
        std::string_view contents;
        Library* next = nullptr;
    };

    const Profiling& profiling_;
    Chain<Library> libraries_;
    Bytes mapped_ = 0;  ///< guarded by the loader's lock
};

}  // namespace memplace::features
