#include "support/literal.h"

#include <algorithm>
#include <optional>
#include <string>

#include "core/numbers.h"
#include "engine/record.h"
#include "weft/error.h"

namespace weft::test {
namespace {

class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : text_(text) {}

  bool at_end() { return next() == '\0'; }

  Tensor read() {
    shape_ = {};
    numbers_.clear();
    strings_.clear();
    dtype_ = DType::Int32;
    const std::optional<DType> named = read_dtype();
    read_value(0);
    if (take('@')) {
      shape_ = {};
      do shape_.push_back(static_cast<std::int64_t>(read_size()));
      while (take('x'));
    }
    if (!take(';') && !at_end()) throw Error("a literal goes on at: " + text_.substr(at_));
    if (named) return tensor_of(*named);
    if (!strings_.empty()) return tensor(strings_, shape_);
    if (dtype_ == DType::Bool) return tensor(std::vector<bool>(numbers_.begin(), numbers_.end()), shape_);
    if (dtype_ == DType::Float32 || numbers_.empty()) {
      return tensor(std::vector<float>(numbers_.begin(), numbers_.end()), shape_);
    }
    return tensor(std::vector<std::int32_t>(numbers_.begin(), numbers_.end()), shape_);
  }

 private:
  char next() {
    while (text_[at_] == ' ') ++at_;
    return text_[at_];
  }

  bool take(char expected) {
    if (next() != expected) return false;
    ++at_;
    return true;
  }

  std::string read_until(const char* ends) {
    const std::size_t end = std::min(text_.find_first_of(ends, at_), text_.size());
    std::string word = text_.substr(at_, end - at_);
    at_ = end;
    return word;
  }

  std::optional<DType> read_dtype() {
    for (const DType dtype : kDTypes) {
      const std::string name = std::string(to_string(dtype)) + ' ';
      if (text_.compare(at_, name.size(), name) != 0) continue;
      at_ += name.size();
      return dtype;
    }
    return std::nullopt;
  }

  Tensor tensor_of(DType dtype) const {
    if (dtype == DType::String) return tensor(strings_, shape_);
    return with_wide_type(dtype, [&]<class T>(T) {
      const TensorType type{shape_, dtype};
      BufferPtr buffer = Buffer::allocate(type.bytes());
      for (std::int64_t i = 0; i < type.elements(); ++i)
        set_number(buffer->data(), dtype, i, static_cast<T>(numbers_.at(i)));
      return from_buffer(type, std::move(buffer));
    });
  }

  long read_size() { return std::stol(read_until("x; ")); }

  void read_value(int depth) {
    if (take('[')) {
      if (depth == shape_.rank()) shape_.push_back(0);
      std::int64_t count = 0;
      for (; !take(']'); take(','), ++count) read_value(depth + 1);
      shape_[depth] = count;
    } else if (take('\'')) {
      strings_.push_back(read_until("'"));
      take('\'');
    } else {
      const std::string word = read_until(",]; ");
      const bool is_bool = word == "true" || word == "false";
      if (is_bool || word.find_first_of(".ne") != std::string::npos) dtype_ = is_bool ? DType::Bool : DType::Float32;
      numbers_.push_back(is_bool ? static_cast<double>(word == "true") : std::stold(word));
    }
  }

  std::string text_;
  std::size_t at_ = 0;
  Shape shape_;
  DType dtype_ = DType::Int32;
  std::vector<long double> numbers_;
  std::vector<std::string> strings_;
};

}  // namespace

Tensors literals(std::string_view text) {
  Tensors tensors;
  for (LiteralReader reader(text); !reader.at_end();) tensors.push_back(reader.read());
  return tensors;
}

testing::AssertionResult are(const Tensors& actual, std::string_view expected, double tolerance) {
  const Tensors wanted = literals(expected);
  if (actual.size() != wanted.size()) return testing::AssertionFailure() << actual.size() << " tensors";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    testing::AssertionResult result = is_close(actual[i], wanted[i], tolerance);
    if (!result) return result << " in tensor " << i << ": " << actual[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace weft::test
