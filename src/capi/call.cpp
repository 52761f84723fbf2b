#include "capi/call.h"

#include <cmath>
#include <limits>

#include "capi/pullback.h"
#include "weft/json.h"
#include "weft/ops/shape.h"

namespace weft::capi {
namespace {

constexpr double kLargestExactInteger = 9007199254740992.0;

std::int64_t to_integer(double word, const Check& check) {
  check(std::abs(word) <= kLargestExactInteger, "{} is not an integer", word);
  return static_cast<std::int64_t>(word);
}

/// Reads words from the front, and never past the end.
class WordReader {
 public:
  WordReader(std::span<const double> words, const Check& check) : rest_(words), check_(check) {}

  bool done() const { return rest_.empty(); }
  double next() { return take(1)[0]; }
  std::span<const double> take(double count) {
    check_(count >= 0 && count <= static_cast<double>(rest_.size()), "the arguments are cut short");
    const std::span<const double> front = rest_.first(static_cast<std::size_t>(count));
    rest_ = rest_.subspan(front.size());
    return front;
  }

 private:
  std::span<const double> rest_;
  Check check_;
};

void read_tensors(WordReader words, const Handles& handles, const Check& check, Tensors& tensors,
                  std::vector<std::pair<std::size_t, Tensor>>& viewed) {
  while (!words.done()) {
    const Tensor& held = handles.tensor(words.next());
    const Shape shape = to_ints(words.take(words.next()), check);
    if (shape != held.shape()) viewed.emplace_back(tensors.size(), held);
    tensors.push_back(shape == held.shape() ? held : reshape(held, shape));
  }
}

}  // namespace

Ints to_ints(std::span<const double> words, const Check& check) {
  Ints values;
  for (const double word : words) values.push_back(to_integer(word, check));
  return values;
}

Call::Call(const Entry& entry, const Handles& handles, std::span<const double> words) : entry_(&entry) {
  WordReader reader(words, check());
  arguments_.reserve(entry.parameters.size());
  tensors_.reserve(2);
  for (const std::string_view name : entry.parameters) {
    const double kind = reader.next();
    const std::span<const double> body = reader.take(reader.next());
    if (kind == int{WEFT_ABSENT}) {
      arguments_.push_back({WEFT_ABSENT, 0, 0});
    } else if (kind == int{WEFT_TENSORS}) {
      const std::size_t begin = tensors_.size();
      read_tensors({body, check()}, handles, check(), tensors_, viewed_);
      arguments_.push_back({WEFT_TENSORS, begin, tensors_.size() - begin});
    } else if (kind == int{WEFT_OBJECT}) {
      arguments_.push_back({WEFT_OBJECT, objects_.size(), 1});
      objects_.push_back(handles.object(WordReader(body, check()).next()));
    } else {
      check()(kind == int{WEFT_NUMBERS} || kind == int{WEFT_TEXT}, "{} is of the unknown kind {}", name, kind);
      arguments_.push_back({kind == int{WEFT_TEXT} ? WEFT_TEXT : WEFT_NUMBERS, words_.size(), body.size()});
      words_.insert(words_.end(), body.begin(), body.end());
    }
  }
  if (entry.is_kernel && !reader.done()) {
    const auto next_of = [&](int kind) {
      check()(reader.next() == kind, "there are too many arguments");
      return reader.take(reader.next());
    };
    std::vector<std::pair<std::size_t, Tensor>> unused;
    read_tensors({next_of(WEFT_TENSORS), check()}, handles, check(), gradients_, unused);
    wanted_ = to_ints(next_of(WEFT_NUMBERS), check());
  }
  check()(reader.done(), "there are too many arguments");
}

// The kernel is recorded again. A plan merges that with the forward pass, or drops it where no rule reads the result.
Results Call::differentiate() {
  Pullback pass;
  for (const std::int64_t position : wanted_) {
    check()(position >= 0 && position < std::ssize(tensors_), "there is no input {}", position);
    tensors_[position] = pass.watch(tensors_[position]);
  }
  pass.close(entry_->run(*this).tensors);
  return std::move(pass).pull(gradients_);
}

const Call::Argument* Call::find(std::string_view name) const {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (entry_->parameters[i] == name) return arguments_[i].kind == WEFT_ABSENT ? nullptr : &arguments_[i];
  }
  return nullptr;
}

const Call::Argument& Call::require(std::string_view name, weft_argument kind) const {
  static constexpr std::string_view kKinds[] = {"absent", "numbers", "text", "a tensor", "an object"};
  const Argument* argument = find(name);
  check()(argument != nullptr, "{} is missing", name);
  check()(argument->kind == kind, "{} must be {}, got {}", name, kKinds[kind], kKinds[argument->kind]);
  return *argument;
}

const Tensor& Call::operator[](std::string_view name) const {
  const Argument& argument = require(name, WEFT_TENSORS);
  check()(argument.count == 1, "{} must be one tensor, got {}", name, argument.count);
  return tensors_[argument.begin];
}

Tensors Call::tensors(std::string_view name) const {
  const Argument& argument = require(name, WEFT_TENSORS);
  const auto first = tensors_.begin() + static_cast<std::ptrdiff_t>(argument.begin);
  return {first, first + static_cast<std::ptrdiff_t>(argument.count)};
}

Tensors Call::held(std::string_view name) const {
  Tensors found = tensors(name);
  const std::size_t begin = require(name, WEFT_TENSORS).begin;
  for (const auto& [position, source] : viewed_) {
    if (position >= begin && position - begin < found.size()) found[position - begin] = source;
  }
  return found;
}

Ints Call::values(std::string_view name) const {
  const std::span<const std::int32_t> stored = (*this)[name].data<std::int32_t>();
  return {stored.begin(), stored.end()};
}

const std::string& Call::bytes(std::string_view name) const {
  const std::span<const std::string> strings = (*this)[name].data<std::string>();
  check()(strings.size() == 1, "{} must be one string, got {}", name, strings.size());
  return strings[0];
}

Json Call::json(std::string_view name) const { return Json::parse(bytes(name), name); }

std::span<const double> Call::numbers(std::string_view name) const {
  const Argument& argument = require(name, WEFT_NUMBERS);
  return std::span(words_).subspan(argument.begin, argument.count);
}

double Call::number(std::string_view name) const {
  const std::span<const double> words = numbers(name);
  check()(words.size() == 1, "{} must be one number, got {}", name, words.size());
  return words[0];
}

std::int64_t Call::size(std::string_view name) const { return to_integer(number(name), check()); }

int Call::integer(std::string_view name) const {
  const std::int64_t value = size(name);
  check()(std::abs(value) <= std::numeric_limits<int>::max(), "{} is out of range: {}", name, value);
  return static_cast<int>(value);
}

Ints Call::ints(std::string_view name) const { return to_ints(numbers(name), check()); }

std::vector<std::pair<std::int64_t, std::int64_t>> Call::pairs(std::string_view name) const {
  const Ints flat = ints(name);
  check()(flat.size() % 2 == 0, "{} must be pairs, got {}", name, flat);
  std::vector<std::pair<std::int64_t, std::int64_t>> list;
  for (std::size_t i = 0; i < flat.size(); i += 2) list.emplace_back(flat[i], flat[i + 1]);
  return list;
}

std::string Call::text(std::string_view name) const {
  const Argument& argument = require(name, WEFT_TEXT);
  std::string joined;
  for (const double word : std::span(words_).subspan(argument.begin, argument.count)) {
    joined.push_back(static_cast<char>(to_integer(word, check())));
  }
  return joined;
}

}  // namespace weft::capi
