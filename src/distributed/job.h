// This process's part in a job, and how the ranks keep in step. With one rank, each call returns at once.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "distributed/transport.h"

namespace weft::distributed {

/// The transport for host memory, and the one for the tensors of the back end in use.
Transport& host_transport();
Transport& tensor_transport();

/// Throws on every rank unless all are at the same `action`, with the same `detail`. Without this, a rank that has gone
/// another way, or has ended, would leave the rest waiting for ever.
void require_agreement(std::string_view action, std::string_view detail = {});
/// The largest of the values that the ranks pass. It checks as `require_agreement` does.
std::int32_t largest_of_all(std::string_view action, std::int32_t value);
/// The bytes that rank 0 passes.
std::string broadcast_bytes(std::string_view bytes);

}  // namespace weft::distributed
