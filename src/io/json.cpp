// The JSON value and its accessors. Text is handled in json_text.cpp.
#include "weft/json.h"

#include <charconv>
#include <cmath>
#include <memory>
#include <ostream>

#include "core/check.h"
#include "core/text.h"

namespace weft {
namespace {

const Json& null_json() {
  static const Json null;
  return null;
}

bool is_whole_number(const Json& value) {
  if (value.is_integer()) return true;
  return value.is_number() && std::trunc(value.as_number()) == value.as_number() &&
         std::abs(value.as_number()) < 0x1p63;
}

bool is_int_list(const Json& value) {
  if (!value.is_array()) return is_whole_number(value);
  return std::all_of(value.items().begin(), value.items().end(),
                     [](const Json& item) { return item.is_null() || is_whole_number(item); });
}

void expect_json(bool condition, const Json& value, std::string_view wanted) {
  if (!condition) fail("expected {}, got {}", wanted, value.brief());
}

const Json& typed_member(const Json& object, std::string_view key, bool (*accepts)(const Json&),
                         std::string_view wanted) {
  const Json& value = object.at(key);
  if (!accepts(value)) fail("\"{}\" must be {}, got {}", key, wanted, value.brief());
  return value;
}

}  // namespace

Json::Json(float value) noexcept : kind_(Kind::Number), number_(value) {
  char text[32];
  read_number({text, std::to_chars(text, text + sizeof text, value).ptr}, number_);
}
Json::Json(std::string value) noexcept : kind_(Kind::String), string_(std::move(value)) {}
Json::Json(std::string_view value) : kind_(Kind::String), string_(value) {}
Json::Json(const char* value) : kind_(Kind::String), string_(value) {}

Json Json::ints(const Ints& values) { return array(Array(values.begin(), values.end())); }
Json Json::strings(const std::vector<std::string>& values) { return array(Array(values.begin(), values.end())); }
Json Json::array() { return array(Array()); }
Json Json::object() { return object(Object()); }

Json Json::array(Array items) {
  Json result;
  new (&result.items_) Array(std::move(items));
  result.kind_ = Kind::Array;
  return result;
}

Json Json::object(Object members) {
  Json result;
  new (&result.members_) Object(std::move(members));
  result.kind_ = Kind::Object;
  return result;
}

Json::Json(const Json& other) : kind_(other.kind_), exact_(other.exact_) {
  if (kind_ == Kind::String) {
    new (&string_) std::string(other.string_);
  } else if (kind_ == Kind::Array) {
    new (&items_) Array(other.items_);
  } else if (kind_ == Kind::Object) {
    new (&members_) Object(other.members_);
  } else if (kind_ == Kind::Number && !exact_) {
    number_ = other.number_;
  } else {
    integer_ = other.integer_;
  }
}

Json::Json(Json&& other) noexcept { take(other); }

Json& Json::operator=(Json other) noexcept {
  destroy();
  take(other);
  return *this;
}

void Json::take(Json& other) noexcept {
  kind_ = other.kind_;
  exact_ = other.exact_;
  if (kind_ == Kind::String) {
    new (&string_) std::string(std::move(other.string_));
  } else if (kind_ == Kind::Array) {
    new (&items_) Array(std::move(other.items_));
  } else if (kind_ == Kind::Object) {
    new (&members_) Object(std::move(other.members_));
  } else if (kind_ == Kind::Number && !exact_) {
    number_ = other.number_;
  } else {
    integer_ = other.integer_;
  }
}

void Json::destroy() noexcept {
  if (kind_ == Kind::String) std::destroy_at(&string_);
  if (kind_ == Kind::Array) std::destroy_at(&items_);
  if (kind_ == Kind::Object) std::destroy_at(&members_);
}

bool Json::as_bool() const {
  expect_json(is_bool(), *this, "true or false");
  return integer_ != 0;
}

double Json::as_number() const {
  expect_json(is_number(), *this, "a number");
  return exact_ ? static_cast<double>(integer_) : number_;
}

std::int64_t Json::as_int() const {
  if (exact_) return integer_;
  expect_json(is_whole_number(*this), *this, "a whole number");
  return static_cast<std::int64_t>(number_);
}

const std::string& Json::as_string() const {
  expect_json(is_string(), *this, "a string");
  return string_;
}

Ints Json::as_ints() const {
  expect_json(is_int_list(*this), *this, "a list of whole numbers");
  if (!is_array()) return as_int();
  Ints values;
  for (const Json& item : items_) values.push_back(item.is_null() ? -1 : item.as_int());
  return values;
}

const Json::Array& Json::items() const {
  static const Array none;
  if (is_null()) return none;
  expect_json(is_array(), *this, "an array");
  return items_;
}

const Json::Object& Json::members() const {
  static const Object none;
  if (is_null()) return none;
  expect_json(is_object(), *this, "an object");
  return members_;
}

Json::Array& Json::mutable_items() {
  if (is_null()) *this = array();
  expect_json(is_array(), *this, "an array");
  return items_;
}

Json::Object& Json::mutable_members() {
  if (is_null()) *this = object();
  expect_json(is_object(), *this, "an object");
  return members_;
}

std::size_t Json::size() const { return is_array() ? items_.size() : is_object() ? members_.size() : 0; }

const Json* Json::find(std::string_view key) const {
  if (!is_object()) return nullptr;
  for (std::size_t i = members_.size(); i-- > 0;) {
    if (members_[i].first == key) return &members_[i].second;
  }
  return nullptr;
}

Json* Json::find(std::string_view key) { return const_cast<Json*>(std::as_const(*this).find(key)); }

const Json& Json::operator[](std::string_view key) const {
  const Json* value = find(key);
  return value != nullptr ? *value : null_json();
}

const Json& Json::operator[](std::size_t index) const {
  return is_array() && index < items_.size() ? items_[index] : null_json();
}

const Json& Json::at(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) fail("\"{}\" is missing from {}", key, brief());
  return *value;
}

const Json& Json::at(std::size_t index) const {
  if (index >= items().size()) fail("expected at least {} items, got {}", index + 1, brief());
  return items_[index];
}

bool Json::get_bool(std::string_view key) const {
  // Python takes 0 and 1 for flags, and saves them so.
  if (const Json& value = (*this)[key]; value == Json(0) || value == Json(1)) return value == Json(1);
  const auto accepts = [](const Json& value) { return value.is_bool(); };
  return typed_member(*this, key, accepts, "true or false").as_bool();
}

double Json::get_number(std::string_view key) const {
  const auto accepts = [](const Json& value) { return value.is_number(); };
  return typed_member(*this, key, accepts, "a number").as_number();
}

std::int64_t Json::get_int(std::string_view key) const {
  return typed_member(*this, key, is_whole_number, "a whole number").as_int();
}

const std::string& Json::get_string(std::string_view key) const {
  const auto accepts = [](const Json& value) { return value.is_string(); };
  return typed_member(*this, key, accepts, "a string").as_string();
}

Ints Json::get_ints(std::string_view key) const {
  return typed_member(*this, key, is_int_list, "a list of whole numbers").as_ints();
}

bool Json::get_bool(std::string_view key, bool fallback) const {
  return (*this)[key].is_null() ? fallback : get_bool(key);
}
double Json::get_number(std::string_view key, double fallback) const {
  return (*this)[key].is_null() ? fallback : get_number(key);
}
std::int64_t Json::get_int(std::string_view key, std::int64_t fallback) const {
  return (*this)[key].is_null() ? fallback : get_int(key);
}
std::string Json::get_string(std::string_view key, std::string_view fallback) const {
  return (*this)[key].is_null() ? std::string(fallback) : get_string(key);
}
Ints Json::get_ints(std::string_view key, const Ints& fallback) const {
  return (*this)[key].is_null() ? fallback : get_ints(key);
}

Json& Json::set(std::string_view key, Json value) {
  if (Json* old = find(key)) {
    *old = std::move(value);
  } else {
    mutable_members().emplace_back(key, std::move(value));
  }
  return *this;
}

void Json::erase(std::string_view key) {
  if (is_object()) std::erase_if(members_, [&](const Member& member) { return member.first == key; });
}

void Json::push_back(Json value) { mutable_items().push_back(std::move(value)); }

bool Json::operator==(const Json& other) const {
  if (kind_ != other.kind_) return false;
  switch (kind_) {
    case Kind::Null:
      return true;
    case Kind::Bool:
      return integer_ == other.integer_;
    case Kind::Number:
      return exact_ && other.exact_ ? integer_ == other.integer_ : as_number() == other.as_number();
    case Kind::String:
      return string_ == other.string_;
    case Kind::Array:
      return items_ == other.items_;
    case Kind::Object:
      break;
  }
  if (size() != other.size()) return false;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const auto& [key, value] = members_[i];
    const Json* twin = other.members_[i].first == key ? &other.members_[i].second : other.find(key);
    if (twin == nullptr || !(*twin == value)) return false;
  }
  return true;
}

std::ostream& operator<<(std::ostream& out, const Json& value) { return out << value.dump(); }

}  // namespace weft
