// Shared by all tests: seeded inputs, comparisons, and tables of cases that run on every back end.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "weft/engine.h"
#include "weft/limits.h"
#include "weft/tensor.h"

namespace weft::test {

/// Uniform in [low, high). int32 values are rounded down, and half of all bools are true.
Tensor random_tensor(const Shape& shape, int seed, float low = -1, float high = 1, DType dtype = DType::Float32);

/// Equal in shape and dtype, and each float within `tolerance * max(1, |expected|)`. NaN equals NaN.
testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance = 1e-5);
/// The same, against literal values of any numeric dtype.
testing::AssertionResult has_values(const Tensor& actual, const Shape& shape, const std::vector<double>& expected,
                                    double tolerance = 1e-5);
/// `action` throws `weft::Error`, with `text` in its message.
testing::AssertionResult throws(const std::function<void()>& action, std::string_view text);

using Inputs = const Tensors&;

struct Case {
  std::string name;
  /// One random input for each.
  std::vector<Shape> shapes;
  /// If set, the function must throw a message that holds this.
  std::string error = {};
};

struct RunOptions {
  /// Also compare the gradient for each input with central differences.
  bool gradients = false;
  double tolerance = 1e-5;
  double gradient_tolerance = 1e-2;
  /// The range and type of the random inputs.
  float low = -1;
  float high = 1;
  DType dtype = DType::Float32;
};

/// Compares `function` with the reference on each usable back end, with rewrites on and off.
void expect_matches_reference(const std::function<Tensors(Inputs)>& function, Inputs inputs, double tolerance = 1e-5);
/// Compares the gradient for each float32 input with central differences.
void expect_gradients(const std::function<Tensor(Inputs)>& function, Inputs inputs, double tolerance = 1e-2);

void run(std::span<const Case> cases, const std::function<Tensor(Inputs)>& function, const RunOptions& options = {});

/// Puts the flags, the back end and the limits back as they were.
class KeepSettings {
 public:
  ~KeepSettings();

 private:
  Flags flags_ = flags();
  std::string backend_ = backend();
  Limits limits_ = limits();
};

/// A new folder that is removed with this object.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return (path_ / name).string(); }
  /// Writes a file, with its folders, and returns its path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

}  // namespace weft::test
