#pragma once

#include <functional>

namespace weft::test {

/// Runs `action`, and asks `before_call` ahead of each write, sync, rename, link and unlink that it makes on this
/// thread. If the answer is false, a call that needs space fails as on a full disk.
void watch_disk_calls(const std::function<void()>& action, const std::function<bool()>& before_call);

}  // namespace weft::test
