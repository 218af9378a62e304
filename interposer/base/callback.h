// A reference to a lambda, for calls that end before the lambda does. Unlike std::function, it never allocates.
#pragma once

namespace memplace {

template <typename... Arguments>
class Callback {
public:
    template <typename Body>
    Callback(const Body& body)
        : body_(&body), invoke_([](const void* erased, Arguments... arguments) {
              (*static_cast<const Body*>(erased))(arguments...);
          }) {}

    void operator()(Arguments... arguments) const { invoke_(body_, arguments...); }

private:
    const void* body_;
    void (*invoke_)(const void*, Arguments...);
};

}  // namespace memplace
