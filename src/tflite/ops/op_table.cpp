#include "tflite/ops/op_table.h"

#include <map>

namespace weft::tflite {

const OpDef* find_op(std::string_view name) {
  static const auto table = [] {
    std::map<std::string_view, const OpDef*> by_name;
    for (const OpDefs family : {array_ops(), control_ops(), detection_ops(), indexing_ops(), math_ops(),
                                mediapipe_ops(), product_ops(), recurrent_ops(), window_ops()}) {
      for (const OpDef& op : family) by_name[op.name] = &op;
    }
    return by_name;
  }();
  const auto found = table.find(name);
  return found != table.end() ? found->second : nullptr;
}

}  // namespace weft::tflite
