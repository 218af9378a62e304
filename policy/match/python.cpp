#include "policy/match/python.h"

#include <algorithm>

#include "policy/match/glob.h"

namespace memplace::match {
namespace {

/// What follows the last folder of installed packages. Empty if there is none.
std::string_view within_packages(std::string_view file) {
    for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
        const std::size_t at = file.rfind(folder);
        if (at != std::string_view::npos) return {file.begin() + at + folder.size(), file.end()};
    }
    return {};
}

}  // namespace

PythonCode kind_of_python_code(std::string_view file, std::string_view function, bool runs_command) {
    const auto is_any_of = [&](std::initializer_list<std::string_view> patterns) {
        return std::ranges::any_of(patterns, [&](std::string_view pattern) { return glob(pattern, file); });
    };
    if (!within_packages(file).empty()) return PythonCode::kInstalled;
    if (is_any_of({"<frozen importlib.*", "<frozen zipimport>"})) return PythonCode::kImporter;
    if (is_any_of({"<frozen *", "*/lib/python3.*/*", "*/lib64/python3.*/*", "*/python3*.zip/*"}))
        return PythonCode::kStandard;
    if (is_any_of({"<stdin>", "<stdin-*>", "<*-input-*>"}) || (runs_command && file == "<string>"))
        return PythonCode::kOwn;
    // An installer writes a script in bin/ for each command of a package, which only calls the package's own function.
    const bool starts_package = function == "<module>" && glob("*/bin/*", file) && !file.ends_with(".py");
    return file.starts_with('<') || starts_package ? PythonCode::kInstalled : PythonCode::kOwn;
}

std::string_view portable_python_path(std::string_view file) {
    const std::string_view packaged = within_packages(file);
    return packaged.empty() ? base_name(file) : packaged;
}

bool names_python_function(std::string_view pattern, std::string_view function) {
    if (glob(pattern, function)) return true;
    const std::size_t dot = function.rfind('.');
    return dot != std::string_view::npos && glob(pattern, {function.begin() + dot + 1, function.end()});
}

bool names_python_source(std::string_view selector) {
    return selector.ends_with(".py") || glob("*.py:*", selector);
}

}  // namespace memplace::match
