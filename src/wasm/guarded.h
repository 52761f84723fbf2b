#pragma once

#include <exception>
#include <string_view>

#include "capi/context.h"
#include "platform/wasm/host.h"

namespace weft::wasm {

/// Gives a status, and leaves the message for `weft_error`, as the functions of the C interface do.
template <class Body>
int guarded(weft_context& context, Body body) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    const std::string_view message = lacks_memory ? "out of memory" : error.what();
    context.error[message.copy(context.error, sizeof context.error - 1)] = '\0';
    return 1;
  }
}

}  // namespace weft::wasm
