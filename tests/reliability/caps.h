#pragma once

#include <functional>

namespace weft::test {

/// What `expect_under_caps` leaves its action, beyond what the process has mapped already.
inline constexpr long kSpareBytes = 384L << 20;

/// Runs `action` in a new process with little memory and a few seconds of CPU time. The test fails if that process is
/// killed, or if an expectation in it fails. Sanitizers need a vast address space, so under them only time is capped.
void expect_under_caps(const std::function<void()>& action);

}  // namespace weft::test
