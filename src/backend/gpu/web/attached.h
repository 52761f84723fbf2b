// The one GPU of a WebAssembly instance.
#pragma once

#include <memory>

#include "backend/gpu/web/memory.h"
#include "core/backend.h"

namespace weft::gpu {

/// The device must outlive the back end, its plans and their results. All of these are used from a single thread.
class WebBackend : public Backend {
 public:
  explicit WebBackend(WebDevice& device) : pool_(std::make_shared<BufferPool>(device)) {}
  const std::shared_ptr<BufferPool>& pool() const { return pool_; }

 private:
  std::shared_ptr<BufferPool> pool_;
};

/// Gives the process its back end, once.
void attach(std::unique_ptr<WebBackend> backend);
/// Throws unless a back end of that name is attached. Without a name, any will do.
const WebBackend& attached_backend(std::string_view name = {});

}  // namespace weft::gpu
