#pragma once

#include "engine/record.h"
#include "support/harness.h"

namespace weft::test {

/// Runs a test on CUDA, or skips it without a GPU.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    try {
      set_backend("cuda");
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

 private:
  KeepSettings keep_;
};

}  // namespace weft::test
