// Leaves a program that is built with a sanitizer, which must see every block itself. AddressSanitizer even refuses to
// run behind another library.
//
// Each sanitizer's runtime first asks for its default options, before any constructor of the program has run. We answer
// by starting the program over without us. That holds however the program was started.
#pragma once

namespace memplace::entry {

/// For our constructor. A sanitizer that is loaded after that is too late to start over for.
void note_program_has_started();

}  // namespace memplace::entry
