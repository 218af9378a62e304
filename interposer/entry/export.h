// Marks a function that the program binds to. exports.map must list it too.
#pragma once

#define MEMPLACE_EXPORT [[gnu::visibility("default")]]
