#include "core/packed_memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace weft {

TEST(PlanMemory, BlocksAreAlignedAndOutliveTheirNeighbours) {
  std::vector<BufferPtr> blocks;
  for (const std::size_t bytes : {100, 16384, 20001, 4096 * 5, 70 << 20, 3 << 20, 17000}) {
    blocks.push_back(allocate_packed(bytes));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(blocks.back()->data()) % 64, 0);
    std::memset(blocks.back()->data(), static_cast<int>(blocks.size()), bytes);
  }
  for (std::size_t i = 0; i < blocks.size(); i += 2) blocks[i] = nullptr;
  for (std::size_t i = 1; i < blocks.size(); i += 2) {
    const auto* bytes = blocks[i]->data<std::uint8_t>();
    EXPECT_EQ(std::count(bytes, bytes + blocks[i]->bytes(), i + 1), blocks[i]->bytes());
  }
}

}  // namespace weft
