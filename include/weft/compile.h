#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/tensor.h"

namespace weft {

class FunctionTraces;

enum class PlanFormat : std::uint8_t { Text, Graphviz };

/// A function that is traced once per set of input shapes and types, and then runs as one cached plan.
/// Variables that the body reads or assigns are found while tracing, and random ops draw anew on every call.
/// Anything else that the body captures is a constant. Reading a value that depends on an input, a variable or a
/// random op throws `TraceError`. Many threads may call one function at once, and copies share their plans.
class CompiledFunction {
 public:
  using Body = std::function<Tensors(const Tensors&)>;

  explicit CompiledFunction(Body body);

  /// Inside another traced function, under a gradient or in debug mode, this simply calls the body.
  /// An input that is moved in, and that nothing else holds, may give its memory to a result.
  Tensors operator()(Tensors inputs) const;
  /// The kernels that a call with these inputs runs.
  std::string describe(const Tensors& inputs, PlanFormat format = PlanFormat::Text) const;

 private:
  friend class FunctionTraces;
  std::shared_ptr<FunctionTraces> traces_;
};

template <class Signature>
class Compiled;

/// A `CompiledFunction` with the signature of the callable that it was made from.
template <class Result, class... Args>
class Compiled<std::function<Result(Args...)>> {
 public:
  explicit Compiled(std::function<Result(Args...)> body)
      : function_([body = std::move(body)](const Tensors& inputs) -> Tensors {
          if constexpr (std::is_void_v<Result>) {
            call(body, inputs, std::index_sequence_for<Args...>{});
            return {};
          } else {
            return {call(body, inputs, std::index_sequence_for<Args...>{})};
          }
        }) {}

  Result operator()(std::decay_t<Args>... args) const {
    Tensors inputs;
    if constexpr (kTakesList) {
      ((inputs = std::move(args)), ...);
    } else {
      (inputs.push_back(std::move(args)), ...);
    }
    Tensors outputs = function_(std::move(inputs));
    if constexpr (std::same_as<Result, Tensor>) {
      return outputs[0];
    } else if constexpr (!std::is_void_v<Result>) {
      return outputs;
    }
  }
  std::string describe(const Tensors& inputs, PlanFormat format = PlanFormat::Text) const {
    return function_.describe(inputs, format);
  }

 private:
  static constexpr bool kTakesList = sizeof...(Args) == 1 && (std::same_as<std::decay_t<Args>, Tensors> && ...);

  template <std::size_t... I>
  static Result call(const std::function<Result(Args...)>& body, const Tensors& inputs, std::index_sequence<I...>) {
    if constexpr (kTakesList) {
      return body(inputs);
    } else {
      return body(inputs[I]...);
    }
  }

  CompiledFunction function_;
};

/// Compiles a callable that takes tensors, one per parameter or all as `Tensors`, and returns `Tensor`, `Tensors`
/// or nothing. The result is called in the same way. See `CompiledFunction`.
template <class F>
auto compile(F body) {
  std::function function(std::move(body));
  return Compiled<decltype(function)>(std::move(function));
}

}  // namespace weft
