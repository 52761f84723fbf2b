// Random ops. Those with a seed draw TensorFlow's values, on the host. The others use the engine's generator.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "core/numbers.h"
#include "engine/replay.h"
#include "graph_model/ops/common.h"
#include "graph_model/ops/philox.h"
#include "graph_model/run/interpreter.h"
#include "weft/ops/host_op.h"
#include "weft/ops/indexing.h"
#include "weft/ops/math.h"
#include "weft/ops/random.h"

namespace weft::tf {
namespace {

/// TensorFlow's numbers for the algorithm of a stateless op.
constexpr int kPhilox = 1, kAutomatic = 3;

Philox::State state_in(const HostArray& input) {
  const std::span<const std::uint64_t> words = input.data<std::uint64_t>();
  return {words[0], words[1], words[2]};
}

// Input 0 of each kernel is the generator's state. For floats, input 1 is the DataType.

DataType type_in(const HostArray& input) { return data_type_from_number(input.data<std::int32_t>()[0]); }

void fill_uniform(std::span<const HostArray> inputs, HostArray& output) {
  Philox philox(state_in(inputs[0]));
  const DataType type = type_in(inputs[1]);
  for (std::int64_t i = 0, count = output.shape.elements(); i < count; ++i)
    set_number(output.elements, output.dtype, i, philox.uniform(type));
}

void fill_normal(std::span<const HostArray> inputs, HostArray& output) {
  Philox philox(state_in(inputs[0]));
  for (std::int64_t i = 0, count = output.shape.elements(); i < count;) {
    for (const double value : philox.normal_pair(type_in(inputs[1]))) {
      if (i < count) set_number(output.elements, output.dtype, i++, value);
    }
  }
}

/// Each group of values has a stretch of the stream to itself, as it cannot be told how many draws it takes.
void fill_truncated_normal(std::span<const HostArray> inputs, HostArray& output) {
  const DataType type = type_in(inputs[1]);
  const std::int64_t group = type == DataType::Double ? 2 : 4, count = output.shape.elements();
  for (std::int64_t i = 0; i < count;) {
    Philox philox(Philox::advanced(state_in(inputs[0]), i * kBlocksForEachValue / 4));
    for (const std::int64_t end = std::min(i + group, count); i < end;) {
      for (const double value : philox.normal_pair(type)) {
        if (i < end && std::abs(value) < 2) set_number(output.elements, output.dtype, i++, value);
      }
    }
  }
}

/// Inputs 1 and 2, if there are any, are the bounds.
void fill_integers(std::span<const HostArray> inputs, HostArray& output) {
  Philox philox(state_in(inputs[0]));
  const bool is_bounded = inputs.size() > 1;
  const std::int64_t low = is_bounded ? inputs[1].data<std::int64_t>()[0] : 0,
                     high = is_bounded ? inputs[2].data<std::int64_t>()[0] : 1;
  if (low >= high) fail("minval {} must be below maxval {}", low, high);
  const auto first = static_cast<std::uint64_t>(low), choices = static_cast<std::uint64_t>(high) - first;
  for (std::int64_t i = 0, count = output.shape.elements(); i < count; ++i) {
    const std::uint64_t bits = element_bytes(output.dtype) == 8 ? philox.wide_word() : philox.word();
    set_number(output.elements, output.dtype, i, is_bounded ? first + bits % choices : bits);
  }
}

/// Input 1 has the logits. One that is not finite is never chosen.
void fill_classes(std::span<const HostArray> inputs, HostArray& output) {
  Philox philox(state_in(inputs[0]));
  const std::int64_t classes = inputs[1].shape[1];
  std::int32_t* out = output.mutable_data<std::int32_t>().data();
  std::vector<double> totals(classes);
  for (std::int64_t row = 0; row < output.shape[0]; ++row) {
    const std::span<const double> logits = inputs[1].data<double>().subspan(row * classes, classes);
    double largest = -HUGE_VAL, total = 0;
    for (const double logit : logits) largest = std::isfinite(logit) ? std::max(largest, logit) : largest;
    for (std::int64_t i = 0; i < classes; ++i)
      totals[i] = total += std::isfinite(logits[i]) ? std::exp(logits[i] - largest) : 0;
    for (std::int64_t sample = 0; sample < output.shape[1]; ++sample) {
      const auto chosen = std::upper_bound(totals.begin(), totals.end(), philox.uniform(DataType::Double) * total);
      *out++ = static_cast<std::int32_t>(chosen - totals.begin());
    }
  }
}

void fill_permutation(std::span<const HostArray> inputs, HostArray& output) {
  Philox philox(state_in(inputs[0]));
  const std::span<std::int32_t> order = output.mutable_data<std::int32_t>();
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 0; i + 1 < order.size(); ++i) std::swap(order[i], order[i + philox.word() % (order.size() - i)]);
}

using Fill = void (*)(std::span<const HostArray>, HostArray&);

template <Fill Kernel>
Tensor drawn_by(const Tensors& inputs, const Shape& shape, DType dtype) {
  static const HostOp op = host_op("Philox", Kernel);
  return op(inputs, shape, dtype);
}

void scramble_seed(std::span<const HostArray> inputs, HostArray& output) {
  const std::span<const std::int64_t> seed = inputs[0].data<std::int64_t>();
  const Philox::State state = Philox::scrambled(seed[0], seed[1]);
  std::copy(state.begin(), state.end(), output.mutable_data<std::uint64_t>().begin());
}

Tensor state_from_seed(const Tensor& seed) {
  return drawn_by<scramble_seed>({cast(ensure_shape(seed, {2}), DType::Int64)}, {3}, DType::UInt64);
}

/// How far a node with a seed has drawn, over all calls of the model.
struct RandomStream : Handle {
  std::atomic<std::uint64_t> blocks = 0;
};

/// The generator's state for this draw, or an undefined tensor if the op has no seed. A stateless op has its seed at
/// `input`, and its V2 form has a key, a counter and an algorithm from there on. A stateful op advances its node's
/// stream by `blocks`.
Tensor generator_state(OpCall& call, int input, std::uint64_t blocks) {
  if (call.node().op.starts_with("Stateless")) {
    if (!call.node().op.ends_with("V2")) return state_from_seed(call[input]);
    if (const std::int64_t algorithm = call.integer(input + 2); algorithm != kPhilox && algorithm != kAutomatic) {
      fail("the algorithm {} is not supported: only Philox is", algorithm);
    }
    return concat({cast(ensure_shape(call[input], {1}), DType::UInt64),
                   cast(slice(with_rank(call[input + 1], 1), 0, 2), DType::UInt64)});
  }
  const auto seed = static_cast<std::uint64_t>(call.int_attr("seed")),
             seed2 = static_cast<std::uint64_t>(call.int_attr("seed2"));
  if (seed == 0 && seed2 == 0) return {};
  call.interpreter().begin_effect();
  const std::shared_ptr<Handle> stream =
      call.interpreter().state().resource(fmt::format("random {}", static_cast<const void*>(&call.node())),
                                          [] { return std::make_shared<RandomStream>(); });
  Replay::note_effect([stream, blocks] { static_cast<RandomStream&>(*stream).blocks -= blocks; });
  return tensor<std::uint64_t>({seed, static_cast<RandomStream&>(*stream).blocks.fetch_add(blocks), seed2});
}

Tensor state_for_shape(OpCall& call) {
  return generator_state(call, 1, call.shape(0).elements() * kBlocksForEachValue);
}

template <Fill Kernel, Tensor (*Unseeded)(const Shape&, double, double, Seed)>
Tensor standard_draw(OpCall& call) {
  const DataType type = call.type_attr("dtype");
  const Tensor state = state_for_shape(call);
  if (state.defined())
    return drawn_by<Kernel>({state, static_cast<int>(type)}, call.shape(0), call.dtype_attr("dtype"));
  const Tensor values = Unseeded(call.shape(0), 0, 1, {});
  // A uniform 16-bit float is rounded down, since rounding to the nearest could give 1.
  const float levels = std::ldexp(1.0F, fraction_bits(type));
  return Kernel == fill_uniform && is_short_float(type) ? floor(values * levels) / levels : values;
}

/// TF.js has the range of a draw as attributes.
Tensor spread_from(const Tensor& values, float start, float scale) {
  return start == 0 && scale == 1 ? values : values * scale + start;
}

Tensor random_uniform_op(OpCall& call) {
  const float low = call.float_attr("minval"), high = call.float_attr("maxval");
  return spread_from(standard_draw<fill_uniform, random_uniform>(call), low, high - low);
}

Tensor truncated_normal_op(OpCall& call) {
  return spread_from(standard_draw<fill_truncated_normal, truncated_normal>(call), call.float_attr("means"),
                     call.float_attr("stddev"));
}

Tensor random_int_op(OpCall& call) {
  const bool has_inputs = call.count() >= 3;
  const Tensor low = has_inputs ? call[call.count() - 2] : int_scalar(call.int_attr("minval"));
  const Tensor high = has_inputs ? call[call.count() - 1] : int_scalar(call.int_attr("maxval"));
  Tensor state = state_for_shape(call);
  if (!state.defined()) {
    const std::int64_t first = integers_of(ensure_shape(low, {}))[0], end = integers_of(ensure_shape(high, {}))[0];
    if (std::in_range<int>(first) && std::in_range<int>(end)) {
      return cast(random_uniform_int(call.shape(0), static_cast<int>(first), static_cast<int>(end)), low.dtype());
    }
    state = state_from_seed(random_uniform_int({2}, 0, INT32_MAX));
  }
  return drawn_by<fill_integers>({state, cast(reshape(low, {}), DType::Int64), cast(reshape(high, {}), DType::Int64)},
                                 call.shape(0), low.dtype());
}

Tensor random_bits_op(OpCall& call) {
  return drawn_by<fill_integers>({state_for_shape(call)}, call.shape(0), call.dtype_attr("dtype"));
}

Tensor multinomial_op(OpCall& call) {
  const Tensor& logits = with_rank(call[0], 2);
  const std::int64_t samples = call.integer(1);
  require_room(samples, logits.dim(0));
  const std::int64_t reserved = logits.dim(0) * ((samples + 3) / 4 * 4) * 2;
  const Tensor state = generator_state(call, 2, reserved * kBlocksForEachValue);
  if (!state.defined()) return multinomial(cast(logits, DType::Float32), samples);
  return drawn_by<fill_classes>({state, cast(logits, DType::Float64)}, {logits.dim(0), samples}, DType::Int32);
}

Tensor shuffle_op(OpCall& call) {
  const std::int64_t count = call[0].rank() == 0 ? 0 : call[0].dim(0);
  const Tensor state = generator_state(call, 0, (count + 2) / 4);
  if (count < 2) return call[0];
  if (!state.defined()) return random_shuffle(call[0]);
  return gather(call[0], drawn_by<fill_permutation>({state}, {count}, DType::Int32), 0, 0, OutOfRange::Zero);
}

Values key_and_counter_op(OpCall& call) {
  const Tensor state = state_from_seed(call[0]);
  return {slice(state, 0, 1), slice(state, 1, 2)};
}

}  // namespace

OpDefs random_ops() {
  static constexpr OpDef kOps[] = {
      {"Multinomial StatelessMultinomial", multinomial_op},
      {"RandomShuffle", shuffle_op},
      {"RandomUniform", random_uniform_op},
      {"TruncatedNormal", truncated_normal_op},
      {"RandomStandardNormal StatelessRandomNormal StatelessRandomNormalV2", standard_draw<fill_normal, random_normal>},
      {"RandomUniformInt StatelessRandomUniformInt StatelessRandomUniformIntV2", random_int_op},
      {"StatelessRandomUniform StatelessRandomUniformV2", standard_draw<fill_uniform, random_uniform>},
      {"StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2", random_bits_op},
      {"StatelessTruncatedNormal StatelessTruncatedNormalV2", standard_draw<fill_truncated_normal, truncated_normal>},
      {"StatelessRandomGetKeyCounter", key_and_counter_op},
      {"StatelessRandomGetAlg", +[](OpCall&) { return Tensor(kPhilox); }},
  };
  return kOps;
}

}  // namespace weft::tf
