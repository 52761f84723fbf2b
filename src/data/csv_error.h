#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/secrets.h"
#include "weft/error.h"

namespace weft::data {

/// A fault in a CSV file whose remedy depends on the caller. The message ends with advice in terms of `CsvOptions`,
/// which the command replaces with advice about its flags.
class CsvError : public Error {
 public:
  enum class Cause : std::uint8_t { NoHeader, AmbiguousDecimalMark, MissingValue, NotANumber, SimilarClasses };

  CsvError(Cause cause, std::string_view path, std::string_view problem, std::string_view advice)
      : Error(without_secrets(path) + ": " + without_secrets(problem) + (advice.empty() ? "" : ". ") +
              std::string(advice)),
        cause_(cause),
        advice_size_(advice.empty() ? 0 : advice.size() + 2) {}

  Cause cause() const { return cause_; }
  /// The message without its advice.
  std::string_view problem() const {
    const std::string_view message = what();
    return message.substr(0, message.size() - advice_size_);
  }

 private:
  Cause cause_;
  std::size_t advice_size_;
};

}  // namespace weft::data
