#include "graph_model/format/base64.h"
#include "graph_model/ops/common.h"
#include "graph_model/ops/text.h"
#include "graph_model/run/op_call.h"

namespace weft::tf {
namespace {

std::string format_float(const OpCall& call, float value) {
  constexpr int kMostDigits = 200;
  const int given = call.small_attr("precision", -1);
  const int precision = given < 0 ? 6 : std::min(given, kMostDigits);
  if (call.bool_attr("scientific")) return fmt::format("{:.{}e}", value, precision);
  return call.bool_attr("shortest") ? fmt::format("{:.{}g}", value, precision)
                                    : fmt::format("{:.{}f}", value, precision);
}

/// `fill` is a flag of printf.
void pad_to_width(std::string& text, std::int64_t width, std::string_view fill) {
  if ((fill == "+" || fill == " ") && !text.starts_with('-')) text.insert(0, fill);
  const auto missing = static_cast<std::size_t>(std::max<std::int64_t>(width - std::ssize(text), 0));
  const std::size_t at = fill == "-" ? text.size() : fill == "0" && text.starts_with('-') ? 1 : 0;
  text.insert(at, missing, fill == "0" ? '0' : ' ');
}

Tensor as_string_op(OpCall& call) {
  const Tensor& x = call[0];
  std::vector<std::string> texts;
  if (x.dtype() == DType::String) {
    texts = x.to_vector<std::string>();
  } else if (x.dtype() == DType::Bool) {
    for (const bool value : x.data<bool>()) texts.emplace_back(value ? "true" : "false");
  } else if (x.dtype() == DType::Int32) {
    for (const std::int32_t value : x.data<std::int32_t>()) texts.push_back(std::to_string(value));
  } else {
    for (const float value : x.data()) texts.push_back(format_float(call, value));
  }
  const int width = call.small_attr("width", -1);
  require_room(x.size(), width);
  for (std::string& text : texts) pad_to_width(text, width, call.string_attr("fill", ""));
  return tensor(texts, x.shape());
}

/// Only messages use it, so tensors are shown in this library's way.
Tensor string_format_op(OpCall& call) {
  std::string_view rest = call.string_attr("template", "%s");
  const std::string_view placeholder = call.string_attr("placeholder", "%s");
  std::string text;
  for (const Tensor& x : call.tensors()) {
    const std::size_t at = rest.find(placeholder);
    if (at == std::string_view::npos) fail("the template has too few placeholders");
    text.append(rest.substr(0, at)).append(to_string(x));
    rest.remove_prefix(at + placeholder.size());
  }
  return tensor({text.append(rest)}, Shape{});
}

Tensor string_to_number_op(OpCall& call) {
  const DType dtype = call.dtype_attr("out_type");
  std::vector<double> numbers;
  for (const std::string& text : call[0].data<std::string>()) numbers.push_back(parse_number(text, dtype));
  return numbers_as(numbers, dtype, call[0].shape());
}

Tensor decode_raw_op(OpCall& call) {
  const DataType type = call.type_attr("out_type");
  const int size = std::max(stored_size(type), 1);
  const std::span<const std::string> texts = call[0].data<std::string>();
  const std::int64_t length = texts.empty() ? 0 : std::ssize(texts[0]);
  std::string bytes;
  for (const std::string& text : texts) {
    if (text.size() != length || length % size != 0)
      fail("all strings must have one length, which is a multiple of {}", size);
    bytes += text;
  }
  if (!call.bool_attr("little_endian", true)) {
    for (auto element = bytes.begin(); element != bytes.end(); element += size) std::reverse(element, element + size);
  }
  return tensor_from_bytes(type, call[0].shape().append(length / size), bytes);
}

Tensor decode_base64_op(const Tensor& x) {
  std::vector<std::string> decoded;
  for (const std::string& text : x.data<std::string>()) decoded.push_back(decode_base64(text));
  return tensor(decoded, x.shape());
}

Tensor encode_base64_op(OpCall& call) {
  std::vector<std::string> encoded;
  for (const std::string& bytes : call[0].data<std::string>()) {
    std::string& text = encoded.emplace_back(encode_base64(bytes));
    std::replace(text.begin(), text.end(), '+', '-');
    std::replace(text.begin(), text.end(), '/', '_');
    if (!call.bool_attr("pad")) std::erase(text, '=');
  }
  return tensor(encoded, call[0].shape());
}

/// What stands in for a malformed character, if anything.
std::optional<char32_t> replacement_character(const OpCall& call) {
  const int policy = call.choice_attr("errors", {"replace", "ignore", "strict"});
  if (policy == 2) fail("the text is not valid Unicode");
  const auto replacement = static_cast<char32_t>(call.int_attr("replacement_char", 0xfffd));
  if (!is_character(replacement)) fail("the replacement is not a character");
  return policy == 0 ? std::optional(replacement) : std::nullopt;
}

Values unicode_decode_op(OpCall& call) {
  call.choice_attr("input_encoding", {"UTF-8", "UTF8"});
  const bool replace_controls = call.bool_attr("replace_control_characters");
  Ints splits = 0;
  Ints codes;
  Ints offsets;
  for (const std::string& text : call[0].data<std::string>()) {
    for (std::string_view rest = text; !rest.empty();) {
      const std::int64_t offset = rest.data() - text.data();
      std::optional<char32_t> code = take_character(rest);
      if (!code || (replace_controls && *code < ' ')) code = replacement_character(call);
      if (!code) continue;
      codes.push_back(*code);
      offsets.push_back(offset);
    }
    splits.push_back(std::ssize(codes));
  }
  return {int_tensor(splits), int_tensor(codes), int_tensor(offsets)};
}

Tensor unicode_encode_op(OpCall& call) {
  call.choice_attr("output_encoding", {"UTF-8"});
  const Ints codes = call.ints(0);
  const Ints splits = row_splits(call, 1, std::ssize(codes));
  std::vector<std::string> texts(splits.size() - 1);
  for (std::size_t row = 0; row < texts.size(); ++row) {
    for (std::int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      const auto given = static_cast<char32_t>(codes[i]);
      if (const auto code = is_character(given) ? given : replacement_character(call))
        append_character(texts[row], *code);
    }
  }
  return tensor(texts);
}

}  // namespace

OpDefs text_conversion_ops() {
  static constexpr OpDef kOps[] = {
      {"AsString", as_string_op},
      {"StringFormat", string_format_op},
      {"StringToNumber", string_to_number_op},
      {"DecodeBase64", decode_base64_op},
      {"EncodeBase64", encode_base64_op},
      {"DecodeRaw", decode_raw_op},
      {"UnicodeDecode UnicodeDecodeWithOffsets", unicode_decode_op, "row_splits char_values char_to_byte_starts"},
      {"UnicodeEncode", unicode_encode_op},
  };
  return kOps;
}

}  // namespace weft::tf
