#pragma once

#include <functional>

#include "weft/weft.h"

namespace bench {

/// One training step or one prediction, and what it is called with.
struct Workload {
  weft::CompiledFunction function;
  weft::Tensors inputs;
};

Workload mlp();
Workload cnn();
Workload lstm(std::int64_t units);
Workload gpt();
Workload gpt2();
Workload resnet18();
Workload mobilenet_v2(std::int64_t batch);
Workload inception_v3(std::int64_t batch);

}  // namespace bench
