#include "interposer/job/variables.h"

#include <unistd.h>

#include <algorithm>

#include "interposer/support/metadata.h"
#include "policy/plan/environment.h"

namespace memplace::job {

void export_variable(std::string_view name, std::string_view value) {
    std::size_t count = 0;
    while (environ != nullptr && environ[count] != nullptr) ++count;
    const std::span<char> entry = metadata::create_array<char>(name.size() + value.size() + 2);
    const std::span<char*> entries = metadata::create_array<char*>(count + 2);
    if (entry.empty() || entries.empty()) return;
    const auto equals = std::ranges::copy(name, entry.begin()).out;
    *equals = '=';
    std::ranges::copy(value, equals + 1);
    const auto is_another = [&](const char* old) { return !plan::Environment::sets(old, name); };
    *std::copy_if(environ, environ + count, entries.begin(), is_another) = entry.data();
    environ = entries.data();
}

}  // namespace memplace::job
