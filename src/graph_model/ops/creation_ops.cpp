#include "graph_model/ops/common.h"
#include "graph_model/run/op_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/random.h"

namespace weft::tf {
namespace {

Tensor range_op(OpCall& call) {
  const double start = call.number(0);
  const double limit = call.number(1);
  const double delta = call.number(2);
  // `range` would count down.
  if (delta != 0 && (limit - start) * delta <= 0) return zeros({0}, call[0].dtype());
  return range(start, limit, delta, call[0].dtype());
}

Tensor one_hot_op(OpCall& call) {
  const Tensor hot = one_hot(call[0], call.integer(1), {.axis = call.small_attr("axis", -1)});
  return call.count() < 4 ? cast(hot, call.dtype_attr("T")) : where(cast(hot, DType::Bool), call[2], call[3]);
}

/// A stateless op gives the same values for the same seed, though not TensorFlow's values.
Seed stateless_seed(OpCall& call, int input) {
  if (!call.node().op.starts_with("Stateless")) return std::nullopt;
  std::uint64_t seed = 0;
  for (int i = input; i <= input + (call.node().op.ends_with("V2") ? 1 : 0); ++i) {
    for (const std::int64_t word : call.ints(i)) seed = (seed + word) * 0x9e3779b97f4a7c15U + 1;
  }
  return seed;
}

template <Tensor (*Draw)(const Shape&, double, double, Seed)>
Tensor standard_draw(OpCall& call) {
  return Draw(call.shape(0), 0, 1, stateless_seed(call, 1));
}

Tensor random_int_op(OpCall& call) {
  // TF.js has the bounds as attributes.
  const auto bound = [&](const char* name, int from_end) {
    return call.count() < 3 ? call.small_attr(name) : call.axis(call.count() - from_end);
  };
  return random_uniform_int(call.shape(0), bound("minval", 2), bound("maxval", 1), stateless_seed(call, 1));
}

}  // namespace

OpDefs creation_ops() {
  static constexpr OpDef kOps[] = {
      {"Fill", +[](OpCall& call) { return fill(call.shape(0), reshape(call[1], {})); }},
      {"Ones", +[](OpCall& call) { return ones(call.shape(0), call.dtype_attr("T")); }},
      {"Zeros", +[](OpCall& call) { return zeros(call.shape(0), call.dtype_attr("T")); }},
      {"Empty", +[](OpCall& call) { return zeros(call.shape(0), call.dtype_attr("dtype")); }},
      {"OnesLike", ones_like},
      {"ZerosLike", zeros_like},
      {"LinSpace", +[](OpCall& call) { return linspace(call.number(0), call.number(1), call.integer(2)); }},
      {"OneHot", one_hot_op},
      {"Range", range_op},

      {"Multinomial StatelessMultinomial",
       +[](OpCall& call) { return multinomial(call[0], call.integer(1), stateless_seed(call, 2)); }},
      {"RandomShuffle", +[](const Tensor& x) { return random_shuffle(x); }},
      {"RandomStandardNormal StatelessRandomNormal StatelessRandomNormalV2", standard_draw<random_normal>},
      {"RandomUniform StatelessRandomUniform StatelessRandomUniformV2", standard_draw<random_uniform>},
      {"RandomUniformInt StatelessRandomUniformInt StatelessRandomUniformIntV2", random_int_op},
      {"TruncatedNormal StatelessTruncatedNormal StatelessTruncatedNormalV2", standard_draw<truncated_normal>},
      {"StatelessRandomGetKeyCounter",
       +[](OpCall& call) {
         return Values{slice(call[0], 0, 1), call[0]};
       },
       "key counter"},
      {"StatelessRandomGetAlg", +[](OpCall&) { return Tensor(1); }},
  };
  return kOps;
}

}  // namespace weft::tf
