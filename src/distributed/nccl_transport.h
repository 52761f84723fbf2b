// The transport for GPU memory.
#pragma once

#include "distributed/transport.h"

namespace weft::distributed {

/// Whether NCCL loads, and this machine has a GPU for each of its ranks.
bool nccl_is_usable();
/// All ranks call this together, once. `host` carries the communicator's id from rank 0 to the others. It also works
/// for one rank without mpirun.
Transport& open_nccl(Transport& host);

}  // namespace weft::distributed
