#include "io/text_encoding.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include "io/text_buffer.h"

namespace weft::io {
namespace {

using AnyUtfStream = rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>;

struct TextEncoding {
  bool is_wide;
  bool has_mark;
};

TextEncoding encoding_of(std::string_view text) {
  // RapidJSON tells nothing from fewer than four bytes.
  std::string start(text.substr(0, 4));
  start.resize(4, ' ');
  rapidjson::MemoryStream bytes(start.data(), start.size());
  const AnyUtfStream stream(bytes);
  return {stream.GetType() != rapidjson::kUTF8, stream.HasBOM()};
}

}  // namespace

bool is_wide_text(std::string_view start) { return encoding_of(start).is_wide; }

std::string_view as_utf8(std::string_view text, std::string& storage, const Check& check) {
  constexpr std::size_t kUtf8MarkBytes = 3;
  if (const auto [is_wide, has_mark] = encoding_of(text); !is_wide) return text.substr(has_mark ? kUtf8MarkBytes : 0);
  rapidjson::MemoryStream bytes(text.data(), text.size());
  AnyUtfStream in(bytes);
  TextBuffer out;
  // The stream gives zeros past its end, so a zero before that is damage.
  while (in.Peek() != 0 || bytes.Tell() < text.size()) {
    const bool valid =
        in.Peek() != 0 && rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(in, out);
    check(valid, "it is not text, or is UTF-16 that is damaged at byte {}", bytes.Tell());
  }
  return storage.assign(out.GetString(), out.GetSize());
}

}  // namespace weft::io
