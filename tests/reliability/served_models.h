#pragma once

#include "graph_model/graph_text.h"
#include "weft/weft.h"

namespace weft::test {

/// A graph model and a layers model on disk. Both take [batch, 8], and have a hidden layer that is 4,096 times as wide.
struct SavedModels : TempDir {
  SavedModels() {
    graph_of(R"(x = Placeholder() {"dtype": "DT_FLOAT", "shape": "<-1,8>"}
                times = [1, 4096]
                wide = Tile(x, times)
                shares = Softmax(wide)
                y = MatMul(shares, wide) {"transpose_b": true})")
        .save(paths[0]);
    set_seed(1);
    Sequential{layers::input({.shape = {8}}), layers::dense({.units = 8 * 4096}), layers::softmax(),
               layers::dense({.units = 2})}
        .save(paths[1]);
  }

  const std::string paths[2] = {*this / "graph", *this / "layers"};
};

}  // namespace weft::test
