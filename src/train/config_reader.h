// The one check for ignored options: a reader notes which keys of a config were read, and refuses the rest by name.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "weft/error.h"
#include "weft/json.h"

namespace weft {

/// A model asks for something that weft lacks, whatever its inputs are.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// Has the getters of `Json`. Null stands for an option's default, so a key that holds null is never left over.
class ConfigReader {
 public:
  /// `config` is an object or null, and must outlive the reader. `subject` begins the message, unless it is empty.
  explicit ConfigReader(const Json& config, std::string_view subject = {}) : config_(config), subject_(subject) {}
  ConfigReader(const ConfigReader&) = delete;
  ConfigReader& operator=(const ConfigReader&) = delete;

  /// What is read from this does not count.
  const Json& json() const { return config_; }
  /// Whether the key is there and holds null, for the options where Python's None is not the default.
  bool is_none(std::string_view key) const { return config_.contains(key) && config_[key].is_null(); }

  const Json& operator[](std::string_view key) const { return note(key)[key]; }
  const Json& at(std::string_view key) const { return note(key).at(key); }
  bool get_bool(std::string_view key, bool fallback) const { return note(key).get_bool(key, fallback); }
  double get_number(std::string_view key) const { return note(key).get_number(key); }
  double get_number(std::string_view key, double fallback) const { return note(key).get_number(key, fallback); }
  std::int64_t get_int(std::string_view key) const { return note(key).get_int(key); }
  std::int64_t get_int(std::string_view key, std::int64_t fallback) const { return note(key).get_int(key, fallback); }
  const std::string& get_string(std::string_view key) const { return note(key).get_string(key); }
  std::string get_string(std::string_view key, std::string_view fallback) const;
  Ints get_ints(std::string_view key) const { return note(key).get_ints(key); }
  Ints get_ints(std::string_view key, const Ints& fallback) const { return note(key).get_ints(key, fallback); }
  /// A number or a list of them. Empty for null.
  std::vector<double> get_numbers(std::string_view key) const;

  /// These keys, between spaces, change no result.
  void ignore(std::string_view keys) const;
  /// weft has this option only at this value.
  void ignore_at(std::string_view key, const Json& value) const;

  std::vector<std::string> unread() const;
  /// Throws `Unsupported` if any keys are unread, and names them with their values.
  void finish() const;

 private:
  const Json& note(std::string_view key) const;

  const Json& config_;
  std::string subject_;
  mutable std::set<std::string, std::less<>> read_;
};

/// Throws `Unsupported`, as a `ConfigReader` does for a key that is left over.
[[noreturn]] void refuse_option(std::string_view key, const Json& value);

}  // namespace weft
