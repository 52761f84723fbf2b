// Tensors written as text, which keeps tables of cases short and quick to compile.
#pragma once

#include <string>
#include <string_view>

#include "support/harness.h"

namespace weft::test {

/// Tensors separated by semicolons, each a value or nested brackets: "[[1, 2], [3, 4]]; 0.5; [true]; ['a', 'b']".
/// One number with a point, `nan` or `inf` makes a tensor float32, and so does having no elements.
/// The name of another dtype may come first: "int64 [1, 2]".
/// A shape may follow a flat list: "[1, 2, 3, 4]@1x2x2x1".
Tensors literals(std::string_view text);
inline Tensor literal(std::string_view text) { return literals(text).at(0); }

/// Each tensor is close to its literal.
testing::AssertionResult are(const Tensors& actual, std::string_view expected, double tolerance = 1e-5);

inline const std::string kMatrix = "[[1, 2, 3], [4, 5, 6]]";
inline const std::string kImage = "[1.0, 2, 3, 4, 5, 6, 7, 8, 9]@1x3x3x1";
inline const std::string kFilter = "[1.0, 2, 3, 4]@2x2x1x1";
/// Three boxes, of which the first two overlap, and their scores.
inline const std::string kBoxes = "[[0.0, 0, 1, 1], [0, 0.1, 1, 1], [2, 2, 3, 3]]; [0.8, 0.9, 0.3]";

}  // namespace weft::test
