#pragma once

#include "distributed/transport.h"

namespace weft::distributed {

/// The transport for host memory.
class MpiTransport : public Transport {
 public:
  /// Loads Open MPI and joins the job, for the rest of the process. Throws if it is missing, or was when weft was
  /// built.
  static MpiTransport& open();

  /// False once a transfer has been abandoned, or the program has closed MPI itself.
  virtual bool is_usable() const = 0;
  /// Waits for all ranks to do the same.
  virtual void close() = 0;
};

}  // namespace weft::distributed
