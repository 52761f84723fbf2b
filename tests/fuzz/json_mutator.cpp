// Random bytes almost never leave JSON valid, so this changes its values instead.
#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

using rapidjson::Value;

std::vector<Value*> all_values(Value& root) {
  std::vector<Value*> values = {&root};
  for (std::size_t i = 0; i < values.size(); ++i) {
    Value& value = *values[i];
    if (value.IsArray()) {
      for (Value& item : value.GetArray()) values.push_back(&item);
    } else if (value.IsObject()) {
      for (auto& member : value.GetObject()) values.push_back(&member.value);
    }
  }
  return values;
}

void change_one_value(rapidjson::Document& document, std::minstd_rand& random) {
  constexpr std::int64_t kEdges[] = {
      0, 0, 1, -1, -1, 2, -2, 3, 4, 7, 100, INT32_MAX, INT32_MIN, std::int64_t{1} << 32, INT64_MAX, INT64_MIN};
  const std::vector<Value*> values = all_values(document);
  Value& target = *values[random() % values.size()];
  const std::int64_t edge = kEdges[random() % std::size(kEdges)];
  const auto choice = random() % 8;
  if (choice > 1 && target.IsNumber()) {
    target.SetInt64(edge);
  } else if (choice > 1 && target.IsBool()) {
    target.SetBool(!target.GetBool());
  } else if (choice > 1 && target.IsString() &&
             std::strspn(target.GetString(), "-0123456789") == target.GetStringLength()) {
    target.SetString(std::to_string(edge).c_str(), document.GetAllocator());
  } else if (choice > 1 && target.IsArray() && !target.Empty()) {
    Value copy(choice == 2 ? target : target[random() % target.Size()], document.GetAllocator());
    if (choice == 2) target.Clear();
    if (choice < 5) target.PushBack(copy, document.GetAllocator());
    if (choice == 5) target.Clear();
    if (choice > 5) target.Erase(target.Begin() + random() % target.Size());
  } else if (choice > 4 && target.IsObject() && target.MemberCount() > 0) {
    target.EraseMember(target.MemberBegin() + static_cast<int>(random() % target.MemberCount()));
  } else {
    Value* other = values[random() % values.size()];
    for (int tries = 0; choice > 0 && tries < 20 && other->GetType() != target.GetType(); ++tries)
      other = values[random() % values.size()];
    Value copy(*other, document.GetAllocator());
    target = copy;
  }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  rapidjson::Document document;
  const bool is_json =
      size > 0 && data[0] == '{' && !document.Parse(reinterpret_cast<const char*>(data), size).HasParseError();
  if (!is_json || random() % 8 == 0) return LLVMFuzzerMutate(data, size, most);
  change_one_value(document, random);
  rapidjson::StringBuffer text;
  rapidjson::Writer writer(text);
  document.Accept(writer);
  if (text.GetSize() > most) return size;
  std::memcpy(data, text.GetString(), text.GetSize());
  return text.GetSize();
}
