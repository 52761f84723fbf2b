#include "graph_model/ops/signature.h"

#include <algorithm>
#include <mutex>

#include "core/check.h"
#include "core/text.h"
#include "weft/limits.h"

namespace weft::tf {
namespace {

/// The ops that only TF.js has, and the attributes that it adds to TensorFlow's.
constexpr SignatureText kTfjsSignatures[] = {
    {"Conv1D", ":T", "T", "stride=1 padding data_format='NWC' dilation=1"},
    {"DepthwiseConv2d FusedDepthwiseConv2dNative", ":T", "T num_args",
     "strides padding explicit_paddings=[] data_format='NHWC' dilations=[1,1,1,1] fused_ops=[] epsilon=0.0001f "
     "leakyrelu_alpha=0.2f"},
    {"Ones Zeros", ":T", "", "T=DT_FLOAT"},
    {"Prelu", ":T", "T", ""},
    {"OnesLike", "", "dtype", ""},
    {"Pad", "", "", "constant_value=0f"},
    {"RandomUniform", "", "", "minval=0f maxval=1f"},
    {"RandomUniformInt", "", "", "minval maxval"},
    {"Squeeze", "", "", "axis=[]"},
    {"TruncatedNormal", "", "", "means=0f stddev=1f"},
};

template <class T>
T number_in(std::string_view text) {
  T value = 0;
  read_number(text, value);
  return value;
}

Attr parse_default(std::string_view text) {
  using Kind = Attr::Kind;
  if (text == "true" || text == "false") return {.kind = Kind::Bool, .ints = {text == "true"}};
  if (text == "?" || text == "<>") return {.kind = Kind::Shape, .shapes = {text == "?" ? PartialShape() : Shape{}}};
  if (text.starts_with("DT_")) {
    return {.kind = Kind::Type, .ints = {static_cast<std::int64_t>(data_type_from_name(text))}};
  }
  if (text.ends_with('f')) return {.kind = Kind::Float, .floats = {number_in<float>(text)}};
  if (text[0] != '\'' && text[0] != '[') return {.kind = Kind::Int, .ints = {number_in<std::int64_t>(text)}};
  std::string_view inside = text.substr(1, text.size() - 2);
  if (text[0] == '\'') return {.kind = Kind::String, .strings = {std::string(inside)}};
  Attr list{.is_list = true};
  while (!inside.empty()) list.ints.push_back(number_in<std::int64_t>(take_word(inside, ',')));
  return list;
}

void add_attributes(std::string_view list, bool is_inferred, OpSignature& signature) {
  while (!list.empty()) {
    std::string_view choices = take_word(list);
    std::string_view value = take_word(choices, ':');
    AttrSignature attr{.name = take_word(value, '='), .is_inferred = is_inferred};
    if (!value.empty()) attr.default_value = parse_default(value);
    while (!choices.empty()) attr.choices.push_back(take_word(choices, '|'));
    signature.attrs.push_back(std::move(attr));
  }
}

void add_row(const SignatureText& row, OpSignature& signature) {
  for (std::string_view list = row.outputs; !list.empty();) {
    std::string_view count = take_word(list);
    const std::string_view name = take_word(count, ':'), type = take_word(count, '*');
    const bool is_fixed = type.starts_with("DT_");
    signature.outputs.push_back({name, data_type_from_name(type), is_fixed ? "" : type, count});
  }
  add_attributes(row.inferred, true, signature);
  add_attributes(row.attributes, false, signature);
}

/// A model has few of the ops, so each is parsed when it is first met.
struct LazySignature {
  const SignatureText* tensorflow = nullptr;
  const SignatureText* tfjs = nullptr;
  std::once_flag once;
  OpSignature parsed;
};

std::int64_t count_of(const OutputSignature& output, const NodeDef& node) {
  const Attr* types = node.attr(output.type_attr);
  if (types != nullptr && types->is_list) return std::ssize(types->ints);
  const Attr* count = output.count_attr.empty() ? nullptr : node.attr(output.count_attr);
  return count == nullptr || count->ints.empty() ? 1 : std::clamp<std::int64_t>(count->ints[0], 0, 1 << 20);
}

}  // namespace

bool AttrSignature::is_default(const Attr& attr) const {
  return default_value && attr.ints == default_value->ints && attr.floats == default_value->floats &&
         attr.strings == default_value->strings && attr.shapes == default_value->shapes;
}

const AttrSignature* OpSignature::find(std::string_view name) const {
  for (const AttrSignature& attr : attrs) {
    if (attr.name == name) return &attr;
  }
  return nullptr;
}

const Attr* OpSignature::value_for(const NodeDef& node, std::string_view name) const {
  if (const Attr* given = node.attr(name)) return given;
  const AttrSignature* known = find(name);
  return known != nullptr && known->default_value ? &*known->default_value : nullptr;
}

std::vector<DataType> OpSignature::output_types(const NodeDef& node, bool only_stated) const {
  std::vector<DataType> types;
  for (const OutputSignature& output : outputs) {
    const Attr* attr = nullptr;
    if (const AttrSignature* known = find(output.type_attr)) {
      attr = only_stated && known->is_inferred ? node.attr(known->name) : value_for(node, known->name);
    }
    if (attr != nullptr && attr->is_list) {
      for (const std::int64_t number : attr->ints) types.push_back(data_type_from_number(number));
    } else {
      types.insert(types.end(), count_of(output, node), attr != nullptr ? attr->type() : output.type);
    }
  }
  return types;
}

const OpSignature* find_signature(std::string_view op) {
  static auto table = [] {
    std::unordered_map<std::string_view, LazySignature> ops(1024);
    for (const SignatureText& row : tensorflow_signatures()) {
      for (std::string_view names = row.ops; !names.empty();) ops[take_word(names)].tensorflow = &row;
    }
    for (const SignatureText& row : kTfjsSignatures) {
      for (std::string_view names = row.ops; !names.empty();) ops[take_word(names)].tfjs = &row;
    }
    return ops;
  }();
  const auto found = table.find(op);
  if (found == table.end()) return nullptr;
  LazySignature& entry = found->second;
  std::call_once(entry.once, [&] {
    for (const SignatureText* row : {entry.tensorflow, entry.tfjs}) {
      if (row != nullptr) add_row(*row, entry.parsed);
    }
  });
  return &entry.parsed;
}

int output_position(const NodeDef& node, const OutputName& name) {
  const OpSignature* signature = name.argument.empty() ? nullptr : find_signature(node.op);
  if (signature == nullptr || signature->outputs.size() < 2) return name.index;
  std::int64_t position = name.index;
  for (const OutputSignature& output : signature->outputs) {
    if (position > limits().model_nodes) break;
    if (output.name == name.argument) return static_cast<int>(position);
    position += count_of(output, node);
  }
  fail("node '{}' ({}) has no output '{}:{}'", node.name, node.op, name.argument, name.index);
}

std::string_view take_word(std::string_view& words, char separator) {
  const std::string_view word = words.substr(0, words.find(separator));
  words.remove_prefix(std::min(words.size(), word.size() + 1));
  return word;
}

}  // namespace weft::tf
