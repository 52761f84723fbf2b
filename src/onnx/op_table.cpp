#include "onnx/op_table.h"

#include <algorithm>
#include <unordered_map>

#include "core/text.h"
#include "weft/onnx.h"

namespace weft::onnx {
namespace {

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

/// A row does not give an attribute's kind, so the default is held as a string, and also as an integer and a float if
/// it parses as those.
AttributePtr default_attribute(std::string_view name, std::string_view text) {
  Attribute value{.name = std::string(name), .strings = {std::string(text)}};
  if (std::int64_t whole = 0; read_only_number(text, whole)) value.ints = {whole};
  if (float real = 0; read_only_number(text, real)) value.floats = {real};
  return std::make_shared<const Attribute>(std::move(value));
}

AttributeRule parse_attribute_rule(std::string_view text) {
  AttributeRule rule{.name = text.substr(0, text.find_first_of(":=!"))};
  text.remove_prefix(rule.name.size());
  constexpr std::string_view kType = ":type";
  rule.is_type = text.starts_with(kType);
  if (rule.is_type) text.remove_prefix(kType.size());
  if (text.empty()) return rule;
  rule.is_required = text[0] == '!';
  text.remove_prefix(1);
  if (text.find('|') != std::string_view::npos) rule.choices = split_at(text, '|');
  if (!rule.is_required) rule.default_value = default_attribute(rule.name, text.substr(0, text.find('|')));
  return rule;
}

const std::unordered_map<std::string_view, std::vector<OpRow>>& op_rows() {
  static const auto table = [] {
    const OpDefs families[] = {
        // clang-format off
        attention_ops(),
        cast_ops(),
        channel_normalization_ops(),
        contrib_attention_ops(),
        contrib_fused_ops(),
        control_ops(),
        convolution_ops(),
        creation_ops(),
        elementwise_ops(),
        image_decoder_ops(),
        indexing_ops(),
        loss_ops(),
        matrix_ops(),
        ml_ops(),
        normalization_ops(),
        optimizer_ops(),
        pool_ops(),
        packed_weight_ops(),
        quantization_ops(),
        recurrent_ops(),
        reduction_ops(),
        resize_ops(),
        sampling_ops(),
        sequence_ops(),
        shape_ops(),
        signal_ops(),
        string_ops(),
        // clang-format on
    };
    std::unordered_map<std::string_view, std::vector<OpRow>> rows;
    for (const OpDefs family : families) {
      for (const OpDef& def : family) {
        OpRow row{&def};
        for (const std::string_view rule : split_at(def.attributes, ' '))
          row.attributes.push_back(parse_attribute_rule(rule));
        for (const std::string_view name : split_at(def.names, ' ')) rows[name].push_back(row);
      }
    }
    return rows;
  }();
  return table;
}

}  // namespace

std::span<const OpRow> rows_of_op(std::string_view name) {
  const auto found = op_rows().find(name);
  return found == op_rows().end() ? std::span<const OpRow>() : found->second;
}

}  // namespace weft::onnx

std::vector<std::string> weft::onnx_op_names() {
  std::vector<std::string> names;
  for (const auto& [name, rows] : onnx::op_rows()) names.emplace_back(name);
  std::sort(names.begin(), names.end());
  return names;
}
