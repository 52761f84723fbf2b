#include "core/utf8.h"
#include "graph_model/format/base64.h"
#include "graph_model/ops/common.h"
#include "graph_model/ops/number_text.h"
#include "graph_model/run/op_call.h"

namespace weft::tf {
namespace {

Tensor as_string_op(OpCall& call) {
  const bool scientific = call.bool_attr("scientific"), shortest = call.bool_attr("shortest");
  const NumberFormat format{scientific ? 'e'
                            : shortest ? 'g'
                                       : 'f',
                            call.small_attr("precision"), call.small_attr("width"), call.string_attr("fill")};
  require_room(call[0].size(), std::max(format.width, format.precision));
  return tensor(formatted(call[0], format), call[0].shape());
}

Tensor string_format_op(OpCall& call) {
  std::string_view rest = call.string_attr("template");
  const std::string_view placeholder = call.string_attr("placeholder");
  const std::int64_t edge_items = call.int_attr("summarize");
  std::string text;
  for (const Tensor& x : call.tensors()) {
    const std::size_t at = rest.find(placeholder);
    if (at == std::string_view::npos) fail("the template has too few placeholders");
    text.append(rest.substr(0, at)).append(summarized(x, edge_items));
    rest.remove_prefix(at + placeholder.size());
  }
  return tensor({text.append(rest)}, Shape{});
}

Tensor string_to_number_op(OpCall& call) {
  return reshape(parse_numbers(call[0].data<std::string>(), call.dtype_attr("out_type")), call[0].shape());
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
  if (!call.bool_attr("little_endian")) {
    const int part = type == DataType::Complex64 ? size / 2 : size;
    for (auto number = bytes.begin(); number != bytes.end(); number += part) std::reverse(number, number + part);
  }
  return tensor_from_bytes(type, call[0].shape().append(length / size), bytes);
}

Tensor decode_base64_op(const Tensor& x) {
  std::vector<std::string> decoded;
  for (const std::string& text : x.data<std::string>()) decoded.push_back(decode_base64(text));
  return tensor(decoded, x.shape());
}

Tensor encode_base64_op(OpCall& call) {
  const bool keeps_padding = call.bool_attr("pad");
  std::vector<std::string> encoded;
  for (const std::string& bytes : call[0].data<std::string>()) {
    std::string& text = encoded.emplace_back(encode_base64(bytes));
    std::replace(text.begin(), text.end(), '+', '-');
    std::replace(text.begin(), text.end(), '/', '_');
    if (!keeps_padding) std::erase(text, '=');
  }
  return tensor(encoded, call[0].shape());
}

/// The character that replaces a malformed one, if any.
class Replacement {
 public:
  explicit Replacement(const OpCall& call)
      : policy_(call.enum_attr<Policy>(
            "errors", {{"replace", Policy::Replace}, {"ignore", Policy::Ignore}, {"strict", Policy::Strict}})),
        code_(static_cast<char32_t>(call.int_attr("replacement_char"))) {
    if (!is_character(code_)) fail("the replacement is not a character");
  }

  std::optional<char32_t> operator()() const {
    if (policy_ == Policy::Strict) fail("the text is not valid Unicode");
    return policy_ == Policy::Replace ? std::optional(code_) : std::nullopt;
  }

 private:
  enum class Policy : std::uint8_t { Replace, Ignore, Strict };

  Policy policy_;
  char32_t code_;
};

Values unicode_decode_op(OpCall& call) {
  call.choice_attr("input_encoding", {"UTF-8", "UTF8"});
  const bool replace_controls = call.bool_attr("replace_control_characters");
  const Replacement replacement(call);
  Ints splits = 0;
  Ints codes;
  Ints offsets;
  for (const std::string& text : call[0].data<std::string>()) {
    for (std::string_view rest = text; !rest.empty();) {
      const std::int64_t offset = rest.data() - text.data();
      std::optional<char32_t> code = take_character(rest);
      if (!code || (replace_controls && *code < ' ')) code = replacement();
      if (!code) continue;
      codes.push_back(*code);
      offsets.push_back(offset);
    }
    splits.push_back(std::ssize(codes));
  }
  return {int_tensor(splits), int_tensor(codes), int_tensor(offsets)};
}

Tensor unicode_encode_op(OpCall& call) {
  call.choice_attr("output_encoding", {"UTF-8", "UTF8"});
  const Replacement replacement(call);
  const Ints codes = call.ints(0);
  const Ints splits = row_splits(call, 1, std::ssize(codes));
  std::vector<std::string> texts(splits.size() - 1);
  for (std::size_t row = 0; row < texts.size(); ++row) {
    for (std::int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      const auto given = static_cast<char32_t>(codes[i]);
      // Unicode sets some codes aside as never being characters.
      const bool is_set_aside = (given & 0xfffe) == 0xfffe || (given >= 0xfdd0 && given <= 0xfdef);
      std::optional<char32_t> code = is_character(given) && !is_set_aside ? given : replacement();
      // TensorFlow ignores only what lies past the last code.
      if (!code && given <= 0x10ffff) code = is_character(given) ? given : kReplacementCharacter;
      if (code) append_character(texts[row], *code);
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
      {"UnicodeDecode UnicodeDecodeWithOffsets", unicode_decode_op},
      {"UnicodeEncode", unicode_encode_op},
  };
  return kOps;
}

}  // namespace weft::tf
