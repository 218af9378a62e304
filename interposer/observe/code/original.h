// Tells which of the program's instructions an address in a copied function stands for. Safe anywhere.
#pragma once

#include "policy/base/units.h"

namespace memplace::code {

/// Any other address comes back as it is, from both.
Address original_of(Address instruction);
Address original_of_return(Address return_address);

}  // namespace memplace::code
