#include <rapidjson/document.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cstring>
#include <vector>

#include "fuzz/mutators.h"

namespace weft::test {
namespace {

using rapidjson::Document;
using rapidjson::Value;

struct JsonPlace {
  Value* value;
  /// Of the nearest member around the value. Values under equal keys tend to mean the same.
  std::string_view key;
};

std::vector<JsonPlace> json_places(Value& root) {
  std::vector<JsonPlace> places = {{&root, ""}};
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto [value, key] = places[i];
    if (value->IsArray()) {
      for (Value& item : value->GetArray()) places.push_back({&item, key});
    } else if (value->IsObject()) {
      for (int k = 0; k < value->MemberCount(); ++k)
        places.push_back({&value->MemberBegin()[k].value, value->MemberBegin()[k].name.GetString()});
    }
  }
  return places;
}

bool parse_container(std::string_view text, Document& document) {
  return (text.starts_with('{') || text.starts_with('[')) &&
         !document.Parse<rapidjson::kParseIterativeFlag>(text.data(), text.size()).HasParseError();
}

/// Puts a like value in the target's place, or adds a part of that value to the target.
void borrow_json(const JsonPlace& place, Value& source, Document::AllocatorType& memory, Random& random) {
  Value& target = *place.value;
  const std::vector<JsonPlace> places = json_places(source);
  JsonPlace other = places[random() % places.size()];
  for (int tries = random() % 8 == 0 ? 0 : 200; tries > 0; --tries) {
    if (other.value->GetType() == target.GetType() && (tries < 20 || other.key == place.key)) break;
    other = places[random() % places.size()];
  }
  Value copy(*other.value, memory);
  if (target.IsObject() && copy.IsObject() && !copy.ObjectEmpty() && random() % 2 == 0) {
    auto& member = copy.MemberBegin()[static_cast<int>(random() % copy.MemberCount())];
    target.AddMember(member.name, member.value, memory);
  } else if (target.IsArray() && copy.IsArray() && !copy.Empty() && random() % 2 == 0) {
    target.PushBack(copy[random() % copy.Size()], memory);
  } else {
    target = copy;
  }
}

/// False if the value's kind has no change of its own.
bool change_json(Value& target, Document::AllocatorType& memory, Random& random) {
  constexpr double kReals[] = {0.5, -0.5, 1e-30, 3e9, -3e9, 1e19, 1e300, -1e300};
  const auto choice = random() % 6;
  if (target.IsNumber() && choice == 0) {
    target.SetDouble(kReals[random() % std::size(kReals)]);
  } else if (target.IsNumber() || target.IsNull()) {
    target.SetInt64(telling_integer(random));
  } else if (target.IsBool()) {
    target.SetBool(!target.GetBool());
  } else if (target.IsString()) {
    const bool is_integer = std::strspn(target.GetString(), "-0123456789") == target.GetStringLength();
    if (!is_integer && choice > 1) return false;
    const std::string text = is_integer ? std::to_string(telling_integer(random)) : mutate_bytes(target.GetString());
    target.SetString(text.data(), text.size(), memory);
  } else if (target.IsArray() && !target.Empty()) {
    Value copy(choice == 0 ? target : target[random() % target.Size()], memory);
    if (choice < 2) target.Clear();
    if (choice == 0 || choice > 3) target.PushBack(copy, memory);
    if (choice == 2 || choice == 3) target.Erase(target.Begin() + random() % target.Size());
  } else if (target.IsObject() && !target.ObjectEmpty()) {
    target.EraseMember(target.MemberBegin() + static_cast<int>(random() % target.MemberCount()));
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> mutate_json(std::string_view text, std::string_view donor, Random& random) {
  Document document, other;
  if (!parse_container(text, document)) return std::nullopt;
  const std::vector<JsonPlace> places = json_places(document);
  JsonPlace place = places[random() % places.size()];
  // Sizes and indices cause most faults, but names outnumber them.
  for (int tries = donor.empty() ? 2 : 0; tries > 0 && !place.value->IsNumber(); --tries)
    place = places[random() % places.size()];
  if (parse_container(donor, other)) {
    borrow_json(place, other, document.GetAllocator(), random);
  } else if (random() % 8 == 0 || !change_json(*place.value, document.GetAllocator(), random)) {
    borrow_json(place, document, document.GetAllocator(), random);
  }
  rapidjson::StringBuffer out;
  rapidjson::Writer writer(out);
  document.Accept(writer);
  return std::string(out.GetString(), out.GetSize());
}

}  // namespace weft::test
