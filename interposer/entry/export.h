// Marks a function that the program binds to.
#pragma once

#define MEMPLACE_EXPORT [[gnu::visibility("default")]]
