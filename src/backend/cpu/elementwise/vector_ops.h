#pragma once
namespace weft::cpu {
struct VectorOps {
  int lanes;
};
}  // namespace weft::cpu
