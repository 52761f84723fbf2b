#pragma once

#include "support/harness.h"

namespace weft::test {

/// Runs an example in a folder of its own, which holds the files that the manual names.
class Manual : public testing::Test {
 protected:
  Manual();
  ~Manual() override;

 private:
  const TempDir folder_;
  const std::filesystem::path outer_folder_ = std::filesystem::current_path();
};

}  // namespace weft::test
