// JSON to and from text, through RapidJSON.
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>

#include <cmath>

#include "core/check.h"
#include "core/text.h"
#include "core/utf8.h"
#include "io/json_text.h"
#include "io/text_buffer.h"
#include "io/text_encoding.h"
#include "weft/json.h"
#include "weft/limits.h"

namespace weft {
namespace {

using JsonReader = rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, io::ThrowingAllocator>;
template <template <class, class, class, class, unsigned> class Writer>
using JsonWriter = Writer<io::TextBuffer, rapidjson::UTF8<>, rapidjson::UTF8<>, io::ThrowingAllocator, 0>;

/// Receives the parser's events. Finished values wait on a stack, so each container is allocated once.
class JsonBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonBuilder> {
 public:
  bool Null() { return push(nullptr); }
  bool Bool(bool value) { return push(value); }
  bool RawNumber(const char* text, rapidjson::SizeType length, bool) {
    if (std::int64_t integer = 0; read_only_number({text, length}, integer)) return push(integer);
    double number = 0;
    return read_only_number({text, length}, number) && push(number);
  }
  bool String(const char* text, rapidjson::SizeType length, bool) { return push(std::string_view(text, length)); }
  bool Key(const char* text, rapidjson::SizeType length, bool) {
    keys_.emplace_back(text, length);
    return true;
  }
  bool StartArray() { return ++depth_ <= max_depth_; }
  bool StartObject() { return ++depth_ <= max_depth_; }
  bool EndArray(rapidjson::SizeType count) {
    Json::Array items(std::make_move_iterator(values_.end() - count), std::make_move_iterator(values_.end()));
    return close(count, Json::array(std::move(items)));
  }
  bool EndObject(rapidjson::SizeType count) {
    Json::Object members;
    members.reserve(count);
    for (std::size_t back = count; back > 0; --back) {
      members.emplace_back(std::move(keys_[keys_.size() - back]), std::move(values_[values_.size() - back]));
    }
    keys_.resize(keys_.size() - count);
    return close(count, Json::object(std::move(members)));
  }

  bool too_deep() const { return depth_ > max_depth_; }
  Json result() { return std::move(values_.back()); }

 private:
  template <class T>
  bool push(T&& value) {
    values_.emplace_back(std::forward<T>(value));
    return true;
  }
  bool close(std::size_t count, Json container) {
    --depth_;
    values_.resize(values_.size() - count);
    return push(std::move(container));
  }

  std::vector<Json> values_;
  std::vector<std::string> keys_;
  std::int64_t depth_ = 0;
  const std::int64_t max_depth_ = limits().nesting;
};

std::string text_position(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::size_t line_start = before.rfind('\n') + 1;
  return fmt::format("line {}, column {}", std::count(before.begin(), before.end(), '\n') + 1, offset - line_start + 1);
}

std::string_view non_finite_text(double value, io::NonFinite style) {
  if (std::isnan(value)) return style == io::NonFinite::Standard ? "null" : "NaN";
  if (style == io::NonFinite::Python) return value > 0 ? "Infinity" : "-Infinity";
  return value > 0 ? "9e308" : "-9e308";
}

/// Stops early once the output holds `budget` bytes.
template <class Writer>
void write_json(const Json& value, Writer& writer, const io::TextBuffer& out, std::size_t budget, io::NonFinite style) {
  switch (value.kind()) {
    case Json::Kind::Null:
      writer.Null();
      return;
    case Json::Kind::Bool:
      writer.Bool(value.as_bool());
      return;
    case Json::Kind::Number:
      if (value.is_integer()) {
        writer.Int64(value.as_int());
      } else if (std::isfinite(value.as_number())) {
        writer.Double(value.as_number());
      } else {
        const std::string_view text = non_finite_text(value.as_number(), style);
        writer.RawValue(text.data(), text.size(), rapidjson::kNumberType);
      }
      return;
    case Json::Kind::String:
      writer.String(value.as_string().data(), std::min(value.as_string().size(), budget));
      return;
    case Json::Kind::Array:
      writer.StartArray();
      for (const Json& item : value.items()) {
        if (out.GetSize() > budget) break;
        write_json(item, writer, out, budget, style);
      }
      writer.EndArray();
      return;
    case Json::Kind::Object:
      writer.StartObject();
      for (const auto& [key, member] : value.members()) {
        if (out.GetSize() > budget) break;
        writer.Key(key.data(), key.size());
        write_json(member, writer, out, budget, style);
      }
      writer.EndObject();
      return;
  }
}

std::string compact_json(const Json& value, std::size_t budget, io::NonFinite style) {
  io::TextBuffer out;
  JsonWriter<rapidjson::Writer> writer(out);
  write_json(value, writer, out, budget, style);
  return {out.GetString(), out.GetSize()};
}

}  // namespace

Json Json::parse(std::string_view text, std::string_view source) {
  const Check check{source};
  std::string transcoded;
  text = io::as_utf8(text, transcoded, check);
  // The parser counts in 32 bits.
  check(text.size() <= UINT32_MAX, "{} bytes of JSON exceed the limit of 4 GiB", text.size());

  constexpr unsigned kFlags =
      rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::MemoryStream stream(text.data(), text.size());
  JsonBuilder builder;
  const rapidjson::ParseResult result = JsonReader().Parse<kFlags>(stream, builder);
  if (result && stream.Tell() == text.size()) return builder.result();

  const std::size_t offset = std::min(result ? stream.Tell() : result.Offset(), text.size());
  const std::string position = text_position(text, offset);
  check(!builder.too_deep(), "values nest deeper than the limit of {} levels at {} (limits().nesting)",
        limits().nesting, position);
  check(!trim(text).empty(), "not valid JSON: it is empty");
  check(offset < text.size(), "not valid JSON: it ends early, at {}, so it may be truncated", position);
  const std::string_view rest = text.substr(offset);
  const std::size_t previous = text.substr(0, offset).find_last_not_of(" \t\r\n");
  const bool follows_comma = previous != std::string_view::npos && text[previous] == ',';
  check(rest[0] != '/' && rest[0] != '#', "not valid JSON at {}: JSON has no comments", position);
  check(!follows_comma || (rest[0] != ']' && rest[0] != '}'), "not valid JSON at {}: no comma may come before '{}'",
        position, rest[0]);
  check(!rest.starts_with("```"), "not valid JSON at {}: remove the Markdown fence (```)", position);
  check.fail("not valid JSON at {}: {}", position,
             result                                               ? "It holds a zero byte."
             : result.Code() == rapidjson::kParseErrorTermination ? "Invalid number."
                                                                  : rapidjson::GetParseError_En(result.Code()));
}

std::string Json::dump(int indent) const {
  if (indent <= 0) return compact_json(*this, SIZE_MAX, io::NonFinite::Standard);
  io::TextBuffer out;
  JsonWriter<rapidjson::PrettyWriter> writer(out);
  writer.SetIndent(' ', indent);
  write_json(*this, writer, out, SIZE_MAX, io::NonFinite::Standard);
  return {out.GetString(), out.GetSize()};
}

std::string io::dump_json(const Json& value, NonFinite style) { return compact_json(value, SIZE_MAX, style); }

std::string Json::brief() const {
  constexpr std::size_t kLength = 60;
  if (is_number() && !std::isfinite(as_number())) return fmt::format("{}", as_number());
  const std::string text = compact_json(*this, kLength, io::NonFinite::Python);
  if (text.size() <= kLength) return text;
  std::size_t cut = kLength;
  while (cut > 0 && !starts_character(text[cut])) --cut;
  return text.substr(0, cut) + "...";
}

}  // namespace weft
