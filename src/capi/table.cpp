#include "capi/table.h"

#include "io/json_text.h"

namespace weft::capi {
namespace {

void append_names(std::string_view names, std::vector<std::string_view>& list) {
  while (!names.empty()) {
    list.push_back(names.substr(0, names.find(' ')));
    names.remove_prefix(std::min(names.size(), list.back().size() + 1));
  }
}

std::vector<Entry> collect_entries() {
  std::vector<Entry> entries;
  const auto append = [&](std::initializer_list<Rows> groups, bool is_kernel) {
    for (const Rows rows : groups) {
      for (const Row& row : rows) {
        entries.push_back({row, is_kernel, {}});
        append_names(row.inputs, entries.back().parameters);
        append_names(row.attributes, entries.back().parameters);
      }
    }
  };
  append({math_kernels(), shape_kernels(), index_kernels(), window_kernels(), image_kernels(), sparse_kernels()}, true);
  append({engine_services(), scope_services(), file_services(), graph_services(), layers_services(),
          training_services(), onnx_services()},
         false);
  return entries;
}

}  // namespace

const std::vector<Entry>& table() {
  static const std::vector<Entry> entries = collect_entries();
  return entries;
}

Tensor bytes_tensor(std::string bytes) { return tensor(&bytes, 1, DType::String, {}); }

Tensor json_tensor(const Json& value) { return bytes_tensor(io::dump_json(value, io::NonFinite::KeepNan)); }

}  // namespace weft::capi
