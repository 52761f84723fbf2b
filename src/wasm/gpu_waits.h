#pragma once

namespace weft::wasm {

/// Whether the work in hand can give up and start again, once JavaScript has awaited a buffer.
bool can_await();
/// False after many attempts at one job: each interprets the model from its start, so a blocking read is then cheaper.
bool prefers_to_await();

}  // namespace weft::wasm
