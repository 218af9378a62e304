#include "interposer/site/frames.h"

#include "interposer/site/python/interpreter.h"
#include "interposer/site/unwinder.h"
#include "interposer/support/metadata.h"

namespace memplace::site {
namespace {

using Translator = Address (*)(Address);
constinit Translator original_of_copy = nullptr;

bool is_same(const Module& module, const loader::LoadedObject& object) {
    return module.bias == object.bias && module.extent == object.extent() && module.image.name() == object.name;
}

}  // namespace

void see_through_copies(Address (*original_of)(Address)) {
    original_of_copy = original_of;
}

const Frame* Frames::describe(Address code) {
    const Address original = original_of_copy == nullptr ? code : original_of_copy(code);
    if (original != code) return at(original);
    // The object stays loaded meanwhile, since this thread is to return into it.
    const std::optional<loader::LoadedObject> object = loader::find_loaded(code - 1);
    if (!object) return nullptr;
    python::interpreter.note_call_from(code);
    const Lock lock(describing_);
    stack_.run([&] {
        const Module* module = module_of(*object);
        if (module == nullptr || known(code) != nullptr) return;
        const KeyWord* keys = module->image.keys_at(code - 1 - module->bias);
        FrameRule rule = frame_rule_at(code, *object);
        if (rule.cfa == FrameRule::Cfa::kUnknown && module->image.has_go_runtime()) rule = kGoFrame;
        if (auto* frame = metadata::create<Frame>(code, *module, rule, keys)) bucket_of(code).add(*frame);
    });
    return known(code);
}

const Module* Frames::module_of(const loader::LoadedObject& object) {
    for (const Module& module : modules_) {
        if (module.loaded.load() && is_same(module, object)) return &module;
    }
    const std::uint64_t identity = Image::identity_of(object);
    const Image* image = nullptr;
    for (Module& module : modules_) {
        if (module.image.identity() != identity || module.image.name() != object.name) continue;
        image = &module.image;
        if (module.bias != object.bias) continue;
        module.loaded.store(true);
        return &module;
    }
    if (image == nullptr) image = metadata::create<Image>(object, identity, plan_);
    Module* module = image == nullptr ? nullptr : metadata::create<Module>(*image, object.bias, object.extent());
    if (module != nullptr) modules_.add(*module);
    return module;
}

bool Frames::forget_unloaded() {
    bool any = false;
    for (Module& module : modules_) {
        if (!module.loaded.load() || loader::is_still_loaded(module.image.name(), module.bias)) continue;
        module.loaded.store(false);
        any = true;
    }
    return any;
}

}  // namespace memplace::site
