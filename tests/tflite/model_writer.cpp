#include "tflite/model_writer.h"

#include <sstream>

#include "engine/record.h"
#include "tflite/format/schema.h"

namespace weft::test {
namespace {

std::vector<std::string> pieces_of(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream{std::string(text)};
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  return pieces;
}

template <class T>
std::vector<T> numbers_in(std::string_view list) {
  std::vector<T> numbers;
  for (const std::string& piece : pieces_of(list, ',')) numbers.push_back(static_cast<T>(std::stod(piece)));
  return numbers;
}

/// Appends an object, and makes the four bytes at `from` refer to it. All objects start on a multiple of 16.
void link_object(std::string& bytes, std::size_t from, const Flat& object) {
  bytes.resize((bytes.size() + 15) / 16 * 16);
  bytes.replace(from, 4, flat(static_cast<std::uint32_t>(bytes.size() + object.start - from)).bytes);
  bytes += object.bytes;
}

Flat flat_text(std::string_view text) { return flat_vector(text, text.size()); }
Flat flat_sizes(const Shape& shape) { return flat_list(std::vector<std::int32_t>(shape.begin(), shape.end())); }

int type_code(DType dtype) {
  int code = 0;
  while (tflite::dtype_of_code(code) != dtype) ++code;
  return code;
}

}  // namespace

Flat flat_vector(std::string_view bytes, std::size_t count) {
  return {std::string(12, '\0') + flat(static_cast<std::uint32_t>(count)).bytes + std::string(bytes) + '\0', 12};
}

Flat flat_table(const FlatFields& fields) {
  const int count = fields.empty() ? 0 : fields.rbegin()->first + 1;
  std::string bytes = flat<std::uint16_t>(4 + 2 * count).bytes + flat<std::uint16_t>(8 + 8 * count).bytes;
  for (int field = 0; field < count; ++field)
    bytes += flat<std::uint16_t>(fields.contains(field) ? 8 + 8 * field : 0).bytes;
  const std::size_t start = (bytes.size() + 7) / 8 * 8;
  bytes.resize(start + 8 + 8 * count);
  bytes.replace(start, 4, flat(static_cast<std::int32_t>(start)).bytes);
  for (const auto& [field, value] : fields) {
    const std::size_t slot = start + 8 + 8 * field;
    if (value.start == 0) bytes.replace(slot, value.bytes.size(), value.bytes);
    if (value.start != 0) link_object(bytes, slot, value);
  }
  return {bytes, start};
}

Flat flat_tables(const std::vector<Flat>& tables) {
  Flat list = flat_vector(std::string(4 * tables.size(), '\0'), tables.size());
  for (std::size_t i = 0; i < tables.size(); ++i) link_object(list.bytes, 16 + 4 * i, tables[i]);
  return list;
}

std::string flex_map(std::string_view entries) {
  // Every number and offset takes four bytes.
  constexpr char kInt = 1 << 2 | 2, kFloat = 3 << 2 | 2, kIntList = 11 << 2 | 2, kMap = 9 << 2 | 2;
  std::string bytes, types;
  std::vector<std::size_t> keys, lists;
  std::vector<std::string> values;
  const auto put = [&](std::size_t value) { bytes += flat(static_cast<std::int32_t>(value)).bytes; };
  for (const std::string& entry : pieces_of(entries, ' ')) {
    keys.push_back(bytes.size());
    bytes += entry.substr(0, entry.find('='));
    bytes.resize(bytes.size() / 4 * 4 + 4);
    const std::string& value = values.emplace_back(entry.substr(entry.find('=') + 1));
    types += value.find(',') != std::string::npos ? kIntList : value.find('.') != std::string::npos ? kFloat : kInt;
    put(numbers_in<int>(value).size());
    lists.push_back(bytes.size());
    for (const int number : numbers_in<int>(value)) put(number);
  }
  put(keys.size());
  const std::size_t key_list = bytes.size();
  for (const std::size_t key : keys) put(bytes.size() - key);
  for (const std::size_t word : {bytes.size() - key_list, std::size_t{4}, keys.size()}) put(word);
  const std::size_t map = bytes.size();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (types[i] == kFloat) bytes += flat(std::stof(values[i])).bytes;
    if (types[i] != kFloat) put(types[i] == kInt ? std::stoi(values[i]) : bytes.size() - lists[i]);
  }
  bytes += types;
  bytes.resize((bytes.size() + 3) / 4 * 4);
  put(bytes.size() - map);
  return bytes + kMap + '\4';
}

int LiteModel::variable(const std::string& name, DType dtype, const Shape& shape, std::string_view quantization,
                        const FlatFields& more) {
  FlatFields fields = more;
  Shape converted = shape;
  std::ranges::replace(converted, -1, 1);
  fields.insert({{0, flat_sizes(converted)}, {1, flat(type_code(dtype))}, {3, flat_text(name)}});
  if (converted != shape) fields[7] = flat_sizes(shape);
  if (const std::vector<std::string> parts = pieces_of(quantization, '/'); parts.size() > 1) {
    const std::vector<float> scales = numbers_in<float>(parts[0]);
    fields[4] = flat_table({{2, flat_list(scales)},
                            {3, flat_list(std::vector<std::int64_t>(scales.size(), std::stoi(parts[1])))},
                            {6, flat(parts.size() > 2 ? std::stoi(parts[2]) : 0)}});
  }
  tensors_.push_back(flat_table(fields));
  return static_cast<int>(tensors_.size()) - 1;
}

int LiteModel::input(const std::string& name, DType dtype, const Shape& shape, std::string_view quantization) {
  return inputs_.emplace_back(variable(name, dtype, shape, quantization));
}

int LiteModel::weight(const Tensor& value, std::string_view quantization, const FlatFields& more) {
  const Buffer& buffer = *buffer_of(value);
  FlatFields fields = more;
  fields.insert({2, flat(static_cast<int>(buffers_.size()))});
  buffers_.push_back(flat_table({{0, flat_text({buffer.data<char>(), buffer.bytes()})}}));
  return variable("weight" + std::to_string(buffers_.size()), value.dtype(), value.shape(), quantization, fields);
}

void LiteModel::node(const std::string& op, const std::vector<int>& inputs, const std::vector<int>& outputs,
                     std::string_view options) {
  constexpr int kCodesToSearch = 256, kLargestShortCode = 127;
  int code = 0;
  while (code < kCodesToSearch && tflite::builtin_name(code) != op) ++code;
  FlatFields fields = {{0, flat(static_cast<int>(codes_.size()))}, {1, flat_list(inputs)}, {2, flat_list(outputs)}};
  if (code == kCodesToSearch) {
    const std::vector<std::string> parts = pieces_of(op, '@');
    codes_.push_back(flat_table({{0, flat(tflite::kCustomOpCode)},
                                 {1, flat_text(parts[0])},
                                 {2, flat(parts.size() > 1 ? std::stoi(parts[1]) : 1)}}));
    fields[5] = flat_text(options);
  } else {
    codes_.push_back(flat_table({{0, flat(std::min(code, kLargestShortCode))}, {3, flat(code)}}));
    const std::vector<std::string> words = pieces_of(options, ' ');
    FlatFields table;
    for (int i = 1; i < std::ssize(words); ++i) {
      const std::string& word = words[i];
      table[i - 1] = word.find(',') != std::string::npos   ? flat_list(numbers_in<std::int32_t>(word))
                     : word.find('.') != std::string::npos ? flat(std::stof(word))
                                                           : flat(std::stoi(word));
    }
    if (!words.empty()) fields.insert({{3, flat(std::stoi(words[0]))}, {4, flat_table(table)}});
  }
  nodes_.push_back(flat_table(fields));
}

void LiteModel::end_subgraph(const std::vector<int>& outputs) {
  subgraphs_.push_back(flat_table({{0, flat_tables(std::exchange(tensors_, {}))},
                                   {1, flat_list(std::exchange(inputs_, {}))},
                                   {2, flat_list(outputs)},
                                   {3, flat_tables(std::exchange(nodes_, {}))}}));
}

void LiteModel::signature(const std::string& key, int subgraph, const std::map<std::string, int>& inputs,
                          const std::map<std::string, int>& outputs) {
  const auto entries = [](const std::map<std::string, int>& tensors) {
    std::vector<Flat> tables;
    for (const auto& [name, tensor] : tensors) tables.push_back(flat_table({{0, flat_text(name)}, {1, flat(tensor)}}));
    return flat_tables(tables);
  };
  signatures_.push_back(
      flat_table({{0, entries(inputs)}, {1, entries(outputs)}, {2, flat_text(key)}, {4, flat(subgraph)}}));
}

std::string LiteModel::bytes() const {
  std::string file = "....TFL3";
  link_object(file, 0,
              flat_table({{0, flat(3)},
                          {1, flat_tables(codes_)},
                          {2, flat_tables(subgraphs_)},
                          {4, flat_tables(buffers_)},
                          {7, flat_tables(signatures_)}}));
  return file;
}

std::shared_ptr<Model> LiteModel::load() const { return load_lite_bytes(bytes()); }

std::shared_ptr<Model> load_lite_bytes(std::string_view bytes) {
  return load_model(TempDir().write("model.tflite", bytes));
}

LiteModel model_of_row(const LiteRow& row, std::size_t fed) {
  std::vector<std::string> quantization = pieces_of(row.quantization, ' ');
  const Tensors given = literals(row.inputs), expected = literals(row.expected);
  quantization.resize(given.size() + expected.size());
  LiteModel model;
  std::vector<int> inputs, outputs;
  for (const Tensor& x : given) {
    const std::size_t i = inputs.size();
    inputs.push_back(i < fed ? model.input("x" + std::to_string(i), x.dtype(), x.shape(), quantization[i])
                             : model.weight(x, quantization[i]));
  }
  for (const Tensor& y : expected) {
    outputs.push_back(model.variable("y" + std::to_string(outputs.size()), y.dtype(), y.shape(),
                                     quantization[inputs.size() + outputs.size()]));
  }
  model.node(row.op, inputs, outputs, row.options);
  model.end_subgraph(outputs);
  return model;
}

void expect_lite_rows(std::span<const LiteRow> rows) {
  for (const LiteRow& row : rows) {
    SCOPED_TRACE(row.op + " on " + row.inputs);
    for (const Tensors& fed : {Tensors(), literals(row.inputs)}) {
      const auto run = [&] { return model_of_row(row, fed.size()).load()->predict(fed); };
      EXPECT_TRUE(row.error.empty() ? are(run(), row.expected) : throws([&] { evaluate(run()); }, row.error));
    }
  }
}

}  // namespace weft::test
