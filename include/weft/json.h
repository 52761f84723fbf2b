#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/shape.h"

namespace weft {

/// A JSON value. Objects keep the order of their members. An accessor of the wrong kind throws `Error`.
///
///     Json config = Json::object({{"units", 10}, {"shape", Json::array({nullptr, 3})}});
///     config.get_int("units");  config["missing"]["deeper"].is_null();
class Json {
 public:
  enum class Kind : std::uint8_t { Null, Bool, Number, String, Array, Object };
  using Array = std::vector<Json>;
  using Member = std::pair<std::string, Json>;
  using Object = std::vector<Member>;

  Json() noexcept {}
  Json(std::nullptr_t) noexcept {}
  template <std::same_as<bool> T>
  Json(T value) noexcept : kind_(Kind::Bool), integer_(value) {}
  template <std::integral T>
  requires(!std::same_as<T, bool>) Json(T value)
  noexcept : kind_(Kind::Number), exact_(true), integer_(static_cast<std::int64_t>(value)) {}
  Json(double value) noexcept : kind_(Kind::Number), number_(value) {}
  /// The shortest decimal that reads back as this float, so 0.1f is written as 0.1.
  Json(float value) noexcept;
  Json(std::string value) noexcept;
  Json(std::string_view value);
  Json(const char* value);
  /// An array of integers.
  static Json ints(const Ints& values);
  static Json strings(const std::vector<std::string>& values);
  static Json array();
  static Json array(Array items);
  static Json object();
  static Json object(Object members);

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json() {
    if (kind_ >= Kind::String) destroy();
  }

  /// Takes a byte-order mark, and NaN and Infinity as Python writes them. Nesting is bounded by `limits()`.
  /// Messages start with `source`, and give the line and column.
  static Json parse(std::string_view text, std::string_view source = "JSON");
  /// On one line if `indent` is 0. An infinity is written as 9e308, which parsers read as one, and NaN as null.
  std::string dump(int indent = 0) const;
  /// A short form for messages: the text of the value, cut off after a few dozen characters.
  std::string brief() const;

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::Null; }
  bool is_bool() const { return kind_ == Kind::Bool; }
  bool is_number() const { return kind_ == Kind::Number; }
  /// A number that was written with no fraction or exponent.
  bool is_integer() const { return exact_; }
  bool is_string() const { return kind_ == Kind::String; }
  bool is_array() const { return kind_ == Kind::Array; }
  bool is_object() const { return kind_ == Kind::Object; }

  bool as_bool() const;
  double as_number() const;
  /// A whole number, such as 3 or 3.0.
  std::int64_t as_int() const;
  const std::string& as_string() const;
  /// An array of whole numbers, or one such number. Null items become -1, as in a shape.
  Ints as_ints() const;
  /// Null counts as empty for the const forms, and becomes an empty array or object for the others.
  const Array& items() const;
  const Object& members() const;
  Array& mutable_items();
  Object& mutable_members();
  /// The number of items or members, and 0 for other kinds.
  std::size_t size() const;

  /// A null pointer if this is not an object or has no such member. Of two members with one name, the last counts.
  const Json* find(std::string_view key) const;
  Json* find(std::string_view key);
  bool contains(std::string_view key) const { return find(key) != nullptr; }
  /// These give null for whatever is not there, so they chain.
  const Json& operator[](std::string_view key) const;
  const Json& operator[](std::size_t index) const;
  /// These throw for whatever is not there.
  const Json& at(std::string_view key) const;
  const Json& at(std::size_t index) const;

  /// Typed members, whose errors name the key. `fallback` stands for a member that is missing or null.
  bool get_bool(std::string_view key) const;
  bool get_bool(std::string_view key, bool fallback) const;
  double get_number(std::string_view key) const;
  double get_number(std::string_view key, double fallback) const;
  std::int64_t get_int(std::string_view key) const;
  std::int64_t get_int(std::string_view key, std::int64_t fallback) const;
  const std::string& get_string(std::string_view key) const;
  std::string get_string(std::string_view key, std::string_view fallback) const;
  Ints get_ints(std::string_view key) const;
  Ints get_ints(std::string_view key, const Ints& fallback) const;

  /// Adds or replaces a member, and returns this.
  Json& set(std::string_view key, Json value);
  void erase(std::string_view key);
  void push_back(Json value);

  /// The order of members does not count.
  bool operator==(const Json& other) const;

 private:
  void destroy() noexcept;
  void take(Json& other) noexcept;

  Kind kind_ = Kind::Null;
  bool exact_ = false;
  union {
    std::int64_t integer_ = 0;
    double number_;
    std::string string_;
    Array items_;
    Object members_;
  };
};

std::ostream& operator<<(std::ostream& out, const Json& value);

}  // namespace weft
