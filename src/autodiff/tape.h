#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/record.h"
#include "weft/autodiff.h"

namespace weft::autodiff {

/// One value that depends on what is being differentiated, and how it was made.
struct TapeEntry {
  Tensor output;
  /// Absent for a source, and where `custom` is the rule.
  std::optional<Operation> op;
  /// Empty for a source.
  Tensors inputs;
  /// For each input, the position of its entry, or -1 if no gradient flows to it.
  std::vector<int> links;
  std::function<Tensors(const Tensor& dy)> custom;
};

using Tape = std::vector<TapeEntry>;

/// The gradient for each of the `sources` entries, given that of the `result` entry. Undefined where none arrives.
Tensors backward(Tape tape, int result, const Tensor& dy, const std::vector<int>& sources);
/// The same for several results. A position of -1 stands for a value that is not on the tape.
Tensors backward(Tape tape, const std::vector<int>& results, const Tensors& dys, const std::vector<int>& sources);

/// Writes the operations that depend on watched tensors to a tape, for as long as it lives.
class Recorder final : public RecordListener {
 public:
  using VariableHook = std::function<void(const Variable&, const Tensor& value)>;

  /// Appends to `tape`, whose entries so far stay watched.
  explicit Recorder(Tape& tape);

  /// Makes the tensor a source, and returns the position of its entry.
  int watch(const Tensor& tensor);
  /// The position of the tensor's entry, or -1.
  int find(const Tensor& tensor) const;
  void add_custom(const Tensors& inputs, const Tensor& output, const std::function<Tensors(const Tensor&)>& gradient);

  void on_record(const Operation& op, std::span<const Tensor> inputs, const Tensor& output) override;
  void on_variable_read(const Variable& variable, const Tensor& value) override;

  VariableHook variable_hook;

 private:
  /// Null if no input is on the tape.
  TapeEntry* append(std::optional<Operation> op, std::span<const Tensor> inputs, const Tensor& output);

  Tape& tape_;
  std::unordered_map<const Node*, int> positions_;
  Tensors aliases_;  // Held so that no later node takes an address in `positions_`.
};

constexpr bool is_differentiable(DType dtype) {
  return traits_of(dtype).kind == NumberKind::Floating || dtype == DType::Complex64;
}

}  // namespace weft::autodiff
