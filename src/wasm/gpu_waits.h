#pragma once

namespace weft::wasm {

/// Whether the work in hand can give up and start again, once JavaScript has awaited a buffer.
bool can_await();
/// Each attempt interprets the model from its start. So after many, a read that blocks is cheaper, if it works.
bool prefers_to_await();

}  // namespace weft::wasm
