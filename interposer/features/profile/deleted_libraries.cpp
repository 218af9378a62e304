#include "interposer/features/profile/deleted_libraries.h"

#include "interposer/os/clock.h"
#include "interposer/os/file.h"
#include "interposer/site/image.h"
#include "interposer/support/metadata.h"

namespace memplace::features {

void DeletedLibraries::note_load(const loader::LoadedObject& library) {
    constexpr Nanoseconds kOldest = 60 * kSecond;
    constexpr Bytes kMostMapped = 256 * kMiB;
    constexpr Bytes kLeastCounted = 256 * kKiB;  // which bounds the number of mappings
    if (profiling_.profile() == nullptr || library.name.empty()) return;
    const os::File file((Path() << library.name).c_str(), os::File::Mode::kRead);
    const Bytes counted = std::max(file.size(), kLeastCounted);
    if (file.changed() + kOldest < profiling_.profile()->started_since_1970() || mapped_ + counted > kMostMapped)
        return;
    mapped_ += counted;
    if (auto* kept = metadata::create<Library>(site::absolute_path(library), site::Image::identity_of(library),
                                               file.map_for_reading(0, file.size())))
        libraries_.add(*kept);
}

void DeletedLibraries::finish() {
    const record::Profile* profile = profiling_.profile();
    if (profile == nullptr || !profile->is_open()) return;
    for (const Library& library : libraries_) {
        if (os::exists(library.path)) continue;
        Path path;
        path << profile->directory() << '/' << library.identity << format::kLibraryExtension;
        const os::File copy(path.c_str(), os::File::Mode::kCreateNew);  // another process may have it already
        if (copy && copy.write(library.contents) != 0) os::remove(path.c_str());
    }
}

}  // namespace memplace::features
