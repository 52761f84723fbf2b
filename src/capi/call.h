#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "capi/table.h"
#include "core/check.h"
#include "weft/c_api.h"

namespace weft::capi {

/// The arguments of one call, by name. It holds copies, so it may outlive the handles and move to another thread.
/// A parameter that the table's row does not list counts as absent. Each accessor throws for a value of another kind.
class Call {
 public:
  Call(const Entry& entry, const Handles& handles, std::span<const double> words);

  Results run() { return gradients_.empty() ? entry_->run(*this) : differentiate(); }
  Check check() const { return {entry_->name}; }
  bool has(std::string_view name) const { return find(name) != nullptr; }

  /// One tensor.
  const Tensor& operator[](std::string_view name) const;
  /// Undefined if absent.
  Tensor optional(std::string_view name) const { return has(name) ? (*this)[name] : Tensor(); }
  Tensors tensors(std::string_view name = "*") const;
  /// As `tensors`, but in the shapes that their handles hold, not those that the caller viewed them in.
  Tensors held(std::string_view name) const;
  /// The values of an int32 tensor.
  Ints values(std::string_view name) const;
  /// The value of a scalar string tensor.
  const std::string& bytes(std::string_view name) const;
  Json json(std::string_view name) const;

  std::span<const double> numbers(std::string_view name) const;
  double number(std::string_view name) const;
  float real(std::string_view name) const { return static_cast<float>(number(name)); }
  float real(std::string_view name, float fallback) const { return has(name) ? real(name) : fallback; }
  std::int64_t size(std::string_view name) const;
  int integer(std::string_view name) const;
  int integer(std::string_view name, int fallback) const { return has(name) ? integer(name) : fallback; }
  bool flag(std::string_view name) const { return has(name) && number(name) != 0; }
  Ints ints(std::string_view name) const;
  Ints ints(std::string_view name, const Ints& fallback) const { return has(name) ? ints(name) : fallback; }
  std::vector<std::pair<std::int64_t, std::int64_t>> pairs(std::string_view name) const;

  bool is_text(std::string_view name) const { return has(name) && find(name)->kind == WEFT_TEXT; }
  std::string text(std::string_view name) const;
  DType dtype(std::string_view name, DType fallback) const { return has(name) ? parse_dtype(text(name)) : fallback; }
  /// The value that goes with the argument's text. The first is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) const {
    if (!has(name)) return choices.begin()->second;
    const std::string given = text(name);
    for (const auto& [word, value] : choices) {
      if (word == given) return value;
    }
    check().fail("unknown {} '{}'", name, given);
  }

  template <class T>
  T& object(std::string_view name) const {
    T* found = dynamic_cast<T*>(objects_[require(name, WEFT_OBJECT).begin].get());
    check()(found != nullptr, "{} is an object of another kind", name);
    return *found;
  }

 private:
  /// A range of `tensors_`, `objects_` or `words_`.
  struct Argument {
    weft_argument kind;
    std::size_t begin;
    std::size_t count;
  };

  Results differentiate();
  const Argument* find(std::string_view name) const;
  const Argument& require(std::string_view name, weft_argument kind) const;

  const Entry* entry_;
  std::vector<Argument> arguments_;
  std::vector<double> words_;
  Tensors tensors_;
  /// For each of `tensors_` that is a view, its position and what it is a view of.
  std::vector<std::pair<std::size_t, Tensor>> viewed_;
  std::vector<ObjectPtr> objects_;
  /// For a gradient call: the gradient of each of the kernel's results, and the positions in `tensors_` to
  /// differentiate by.
  Tensors gradients_;
  Ints wanted_;
};

/// Drops fractions, as tfjs-node does. Throws for what is not finite, or too large to be exact.
Ints to_ints(std::span<const double> words, const Check& check);

}  // namespace weft::capi
