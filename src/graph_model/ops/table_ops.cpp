#include <mutex>
#include <unordered_map>

#include "core/numbers.h"
#include "engine/replay.h"
#include "graph_model/internals.h"
#include "graph_model/ops/common.h"
#include "graph_model/ops/resources.h"
#include "graph_model/run/op_call.h"
#include "io/containment.h"
#include "platform/paths.h"
#include "weft/engine.h"
#include "weft/io.h"
#include "weft/ops/creation.h"
#include "weft/ops/indexing.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::tf {
namespace {

std::vector<std::string> table_keys(const Tensor& keys) {
  if (keys.dtype() == DType::String) return keys.to_vector<std::string>();
  std::vector<std::string> bytes;
  for (const std::int64_t& key : integers_of(keys)) bytes.emplace_back(reinterpret_cast<const char*>(&key), sizeof key);
  return bytes;
}

class TableHandle : public Handle {
 public:
  static constexpr const char* kKind = "a lookup table";

  /// Never changed once it is shared.
  struct Contents {
    std::unordered_map<std::string, std::int32_t> rows;
    /// One row for each key.
    Tensor values;
  };

  TableHandle(DType keys, DType values, const Shape& value_shape, bool is_mutable)
      : key_dtype(keys), value_dtype(values), is_mutable_(is_mutable) {
    if (is_mutable)
      contents_ = std::make_shared<Contents>(Contents{.values = zeros(Shape{0}.append(value_shape), values)});
  }

  bool initialized() const override {
    const std::lock_guard lock(mutex_);
    return contents_ != nullptr;
  }

  std::shared_ptr<const Contents> contents() const {
    const std::lock_guard lock(mutex_);
    if (contents_ == nullptr) fail("the table is not initialized: the model has no initializer for it");
    return contents_;
  }

  void insert(Tensor keys, Tensor values, bool replace_all) {
    if (is_widening(keys.dtype(), key_dtype)) keys = cast(keys, key_dtype);
    if (is_widening(values.dtype(), value_dtype)) values = cast(values, value_dtype);
    if (keys.dtype() != key_dtype || values.dtype() != value_dtype || values.rank() < keys.rank() ||
        values.shape().slice(0, keys.rank()) != keys.shape()) {
      fail("a table from {} to {} cannot take keys {} {} with values {} {}", key_dtype, value_dtype, keys.dtype(),
           keys.shape(), values.dtype(), values.shape());
    }
    const std::lock_guard lock(mutex_);
    auto next =
        replace_all || contents_ == nullptr ? std::make_shared<Contents>() : std::make_shared<Contents>(*contents_);
    const Tensor added = reshape(values, Shape{keys.size()}.append(values.shape().drop_first(keys.rank())));
    Ints sources = Ints::sequence(next->rows.size());
    auto source = static_cast<std::int64_t>(sources.size());
    const Tensor all = sources.empty() ? added : concat({next->values, added});
    std::vector<std::int64_t> repeats;
    for (std::string& key : table_keys(keys)) {
      const auto [entry, is_new] = next->rows.emplace(std::move(key), static_cast<std::int32_t>(sources.size()));
      if (is_new) sources.push_back(0);
      if (!is_new && !is_mutable_) repeats.insert(repeats.end(), {sources[entry->second], source});
      sources[entry->second] = source++;
    }
    if (!repeats.empty()) {
      const Tensors pair = unstack(gather(all, tensor(repeats, {-1, 2})), 1);
      if (any(not_equal(pair[0], pair[1])).item<bool>()) fail("the table is given two values for one key");
    }
    next->values = gather(all, int_tensor(sources));
    evaluate({next->values});
    Replay::note_effect([this, old = contents_] { contents_ = old; });
    contents_ = std::move(next);
  }

  const DType key_dtype;
  const DType value_dtype;

 private:
  const bool is_mutable_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Contents> contents_;
};

Values table_op(OpCall& call) {
  const DType keys = call.dtype_attr("key_dtype"), values = call.dtype_attr("value_dtype");
  const Shape value_shape = call.shape_attr("value_shape").value_or(Shape{});
  if (keys != DType::String && !is_integer(keys)) fail("a table cannot have {} keys", keys);
  return {call.interpreter().state().resource(table_name(call.node()), [&] {
    return std::make_shared<TableHandle>(keys, values, value_shape, call.node().op.starts_with("Mutable"));
  })};
}

Values table_insert_op(OpCall& call) {
  const bool replace_all = !call.node().op.starts_with("LookupTableInsert");
  change_state(call, [&] { call.handle<TableHandle>(0).insert(call[1], call[2], replace_all); });
  return {};
}

Tensor table_find_op(OpCall& call) {
  const TableHandle& table = call.handle<TableHandle>(0);
  const Tensor& keys = call[1];
  if (!can_feed(keys.dtype(), table.key_dtype))
    fail("the table has {} keys, and got {}", table.key_dtype, keys.dtype());
  const auto contents = table.contents();
  if (contents->rows.empty()) return broadcast_to(call[2], keys.shape().append(row_shape(contents->values)));
  std::vector<std::int32_t> rows;
  std::vector<bool> present;
  for (const std::string& key : table_keys(keys)) {
    const auto found = contents->rows.find(key);
    present.push_back(found != contents->rows.end());
    rows.push_back(present.back() ? found->second : 0);
  }
  const Tensor values = gather(contents->values, tensor(rows, keys.shape()));
  return where(with_trailing_ones(tensor(present, keys.shape()), values.rank()), values, call[2]);
}

Values table_export_op(OpCall& call) {
  const auto [keys, values] = table_contents(call.handle<TableHandle>(0));
  return {keys, values};
}

std::string_view line_field(std::string_view line, std::int64_t column, std::string_view delimiter) {
  for (std::int64_t i = 0; i < column; ++i) {
    const std::size_t end = line.find(delimiter);
    if (end == std::string_view::npos) fail("a line of the vocabulary has no column {}", column);
    line.remove_prefix(end + 1);
  }
  return line.substr(0, line.find(delimiter));
}

Tensor vocabulary_column(OpCall& call, const std::vector<std::string_view>& lines, std::int64_t column, DType dtype) {
  constexpr std::int64_t kLineNumber = -1;
  const std::string_view delimiter = call.string_attr("delimiter");
  if (delimiter.size() != 1) fail("the delimiter must be one byte, and is '{}'", delimiter);
  const std::int64_t offset = call.int_attr("offset");
  if (column == kLineNumber) return cast(cast(positions_below(std::ssize(lines)), DType::Int64) + offset, dtype);
  std::vector<std::string> fields;
  for (const std::string_view line : lines)
    fields.emplace_back(column < 0 ? line : line_field(line, column, delimiter));
  return dtype == DType::String ? tensor(fields) : parse_numbers(fields, dtype);
}

/// Whatever path the graph gives, only the model's own assets are read.
Values table_from_file_op(OpCall& call) {
  call.interpreter().begin_effect();
  const std::string& folder = call.interpreter().state().assets_folder;
  if (folder.empty()) fail("it reads the file '{}', and only a SavedModel has such assets", call.text(1));
  const std::string path = folder + "/" + platform::file_name(call.text(1));
  io::refuse_link_out(path, std::string(platform::folder_prefix(folder)) + "saved_model.pb");
  const std::string text = io::read_bytes(path);
  const std::int64_t wanted = call.int_attr("vocab_size");
  std::vector<std::string_view> lines;
  for (std::string_view rest = text; !rest.empty() && std::ssize(lines) != wanted;) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    lines.push_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
  }
  if (std::ssize(lines) < wanted) fail("{} has {} lines, and the table needs {}", path, lines.size(), wanted);
  TableHandle& table = call.handle<TableHandle>(0);
  change_state(call, [&] {
    table.insert(vocabulary_column(call, lines, call.int_attr("key_index"), table.key_dtype),
                 vocabulary_column(call, lines, call.int_attr("value_index"), table.value_dtype), true);
  });
  return {};
}

}  // namespace

std::pair<Tensor, Tensor> table_contents(const Handle& handle) {
  const auto& table = dynamic_cast<const TableHandle&>(handle);
  const auto contents = table.contents();
  std::vector<std::string> keys(contents->rows.size());
  for (const auto& [key, row] : contents->rows) keys[row] = key;
  if (table.key_dtype == DType::String) return {tensor(keys), contents->values};
  return {tensor_from_bytes(DataType::Int64, {std::ssize(keys)}, join(keys, "")), contents->values};
}

OpDefs table_ops() {
  static constexpr OpDef kOps[] = {
      {"HashTable HashTableV2 MutableHashTable MutableHashTableV2 MutableHashTableOfTensors "
       "MutableHashTableOfTensorsV2",
       table_op},
      {"InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2 LookupTableInsert LookupTableInsertV2",
       table_insert_op},
      {"InitializeTableFromTextFile InitializeTableFromTextFileV2", table_from_file_op},
      {"LookupTableExport LookupTableExportV2", table_export_op},
      {"LookupTableFind LookupTableFindV2", table_find_op},
      {"LookupTableSize LookupTableSizeV2",
       +[](OpCall& call) { return int_scalar(std::ssize(call.handle<TableHandle>(0).contents()->rows)); }},
  };
  return kOps;
}

}  // namespace weft::tf
