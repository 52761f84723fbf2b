// Finds out whether a model of any format does its own scaling of pixels, from the first ops that it records.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "engine/record.h"
#include "model_loader/pixel_range.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

/// A value that is `pixel * scale + offset`. Where channels differ, these are their means.
struct Affine {
  double scale = 1;
  double offset = 0;
};

/// Ends the model's call at the first op that mixes pixels. It is not an `Error`, so that no handler on the way catches
/// it.
struct PixelsAreMixed : std::exception {};

double mean_of(const Tensor& constant) {
  const PauseListeners unseen;
  const Tensor floats = cast(constant, DType::Float32);
  return std::accumulate(floats.data().begin(), floats.data().end(), 0.0) / static_cast<double>(floats.size());
}

bool keeps_range(const Operation& op) {
  const PrimKind kind = traits_of(op.prim).kind;
  return kind == PrimKind::Reshape || kind == PrimKind::View || kind == PrimKind::Copy || kind == PrimKind::Pool ||
         kind == PrimKind::Resize || op.is(Prim::Cast) || op.is(Prim::Gather);
}

class PixelFollower final : public RecordListener {
 public:
  explicit PixelFollower(const Tensor& pixels) { remember(pixels, {}); }

  /// The scale and offset that the model has applied so far.
  const Affine& latest() const { return latest_; }

  void on_record(const Operation& op, std::span<const Tensor> inputs, const Tensor& output) override {
    const auto first = std::find_if(inputs.begin(), inputs.end(), [&](const Tensor& x) { return known(x); });
    if (first == inputs.end()) return;
    latest_ = *known(*first);
    const std::optional<Affine> result = keeps_range(op)       ? latest_
                                         : op.is(Prim::Binary) ? combine(op.as<BinaryOp>(), inputs[0], inputs[1])
                                                               : std::nullopt;
    if (!result) throw PixelsAreMixed();
    remember(output, *result);
  }

  void on_variable_read(const Variable&, const Tensor&) override {}

 private:
  std::optional<Affine> known(const Tensor& x) const {
    const auto found = values_.find(&Node::of(x));
    return found == values_.end() ? std::nullopt : std::optional(found->second.second);
  }

  void remember(const Tensor& x, const Affine& value) {
    values_[&Node::of(x)] = {x, value};
    latest_ = value;
  }

  std::optional<Affine> combine(BinaryOp op, const Tensor& left, const Tensor& right) const {
    const bool both = known(left) && known(right);
    if (op == BinaryOp::Max || op == BinaryOp::Min) return latest_;
    if (both && op != BinaryOp::Add) return std::nullopt;
    const Affine a = known(left) ? *known(left) : Affine{0, mean_of(left)};
    const Affine b = known(right) ? *known(right) : Affine{0, mean_of(right)};
    if (op == BinaryOp::Add) return Affine{a.scale + b.scale, a.offset + b.offset};
    if (op == BinaryOp::Sub) return Affine{a.scale - b.scale, a.offset - b.offset};
    if (op == BinaryOp::Mul) return Affine{a.scale * b.offset + b.scale * a.offset, a.offset * b.offset};
    if (op == BinaryOp::Div && !known(right)) return Affine{a.scale / b.offset, a.offset / b.offset};
    return std::nullopt;
  }

  /// Holding each tensor keeps its address from being used again.
  std::unordered_map<const Node*, std::pair<Tensor, Affine>> values_;
  Affine latest_;
};

}  // namespace

bool rescales_pixels(const Model& model, const NamedTensors& inputs, std::size_t index,
                     const std::vector<std::string>& outputs) {
  // Halfway between 1 and 255, as a ratio.
  constexpr double kRatio = 16;
  PixelFollower follower(inputs.at(index).value);
  try {
    model.execute(inputs, outputs);
  } catch (const PixelsAreMixed&) {
    // The follower has seen all that it needs.
  }
  const double scale = std::abs(follower.latest().scale);
  return scale > 0 && (scale < 1 / kRatio || std::abs(follower.latest().offset) > kRatio * scale);
}

}  // namespace weft
