// Random ops. Stateless uniform and normal draws are TensorFlow's, value for value; the others are only alike.
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "graph_model/ops/common.h"
#include "weft/ops/host_op.h"
#include "weft/ops/random.h"

namespace weft::tf {
namespace {

/// The Philox 4x32 generator with ten rounds, started from a stateless op's seed.
class Philox {
 public:
  Philox(std::int64_t first, std::int64_t second) {
    const auto halves = std::bit_cast<Words>(std::array{first, second});
    const Words mixed = encrypt(halves, {0x3ec8f720, 0x02461e29});
    key_ = {mixed[0], mixed[1]};
    stream_ = {mixed[2], mixed[3]};
  }

  std::uint32_t word() {
    const std::uint64_t number = drawn_ / 4;
    if (drawn_ % 4 == 0) {
      block_ = encrypt(
          {static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32), stream_[0], stream_[1]}, key_);
    }
    return block_[drawn_++ % 4];
  }
  float uniform() { return std::bit_cast<float>(0x3f800000U | (word() & 0x7fffffU)) - 1; }

 private:
  using Words = std::array<std::uint32_t, 4>;
  using Pair = std::array<std::uint32_t, 2>;

  static Words encrypt(Words x, Pair key) {
    for (int round = 0; round < 10; ++round) {
      const auto a = std::bit_cast<Pair>(std::uint64_t{0xd2511f53} * x[0]);
      const auto b = std::bit_cast<Pair>(std::uint64_t{0xcd9e8d57} * x[2]);
      x = {b[1] ^ x[1] ^ key[0], b[0], a[1] ^ x[3] ^ key[1], a[0]};
      key = {key[0] + 0x9e3779b9U, key[1] + 0xbb67ae85U};
    }
    return x;
  }

  Pair key_{};
  Pair stream_{};
  Words block_{};
  std::uint64_t drawn_ = 0;
};

Philox generator_for(const HostArray& seed) { return {seed.data<std::int32_t>()[0], seed.data<std::int32_t>()[1]}; }

void fill_uniform(std::span<const HostArray> inputs, HostArray& output) {
  Philox philox = generator_for(inputs[0]);
  for (float& value : output.mutable_data()) value = philox.uniform();
}

/// The Box-Muller transform, which gives two values at a time.
void fill_normal(std::span<const HostArray> inputs, HostArray& output) {
  Philox philox = generator_for(inputs[0]);
  const std::span<float> values = output.mutable_data();
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const float radius = std::sqrt(-2 * std::log(std::max(philox.uniform(), 1e-7F)));
    const float turn = 2 * std::numbers::pi_v<float> * philox.uniform();
    values[i] = radius * std::sin(turn);
    if (i + 1 < values.size()) values[i + 1] = radius * std::cos(turn);
  }
}

/// The inputs are the seed, the two bounds, and whether each draw has 64 bits.
void fill_integers(std::span<const HostArray> inputs, HostArray& output) {
  Philox philox = generator_for(inputs[0]);
  const std::int64_t low = inputs[1].data<std::int32_t>()[0], high = inputs[2].data<std::int32_t>()[0];
  if (low >= high) fail("minval {} must be below maxval {}", low, high);
  for (std::int32_t& value : output.mutable_data<std::int32_t>()) {
    std::uint64_t bits = philox.word();
    if (inputs[3].data<bool>()[0]) bits |= std::uint64_t{philox.word()} << 32;
    value = static_cast<std::int32_t>(low + static_cast<std::int64_t>(bits % (high - low)));
  }
}

/// The newer ops take a key and a counter, which StatelessRandomGetKeyCounter leaves here as the seed itself.
Tensor seed_input(OpCall& call, int input) {
  return ensure_shape(call[call.node().op.ends_with("V2") ? input + 1 : input], {2});
}

template <void (*Fill)(std::span<const HostArray>, HostArray&)>
Tensor stateless_float_op(OpCall& call) {
  static const HostOp op = host_op("StatelessRandom", Fill);
  return op({seed_input(call, 1)}, call.shape(0), DType::Float32);
}

Tensor stateless_int_op(OpCall& call) {
  static const HostOp op = host_op("StatelessRandomInt", fill_integers);
  const auto bound = [&](int from_end) { return reshape(call[call.count() - from_end], {}); };
  const Tensor wide = stored_size(call.type_attr("dtype")) == 8;
  return op({seed_input(call, 1), bound(2), bound(1), wide}, call.shape(0), DType::Int32);
}

Seed seed_if_stateless(OpCall& call, int input) {
  if (!call.node().op.starts_with("Stateless")) return std::nullopt;
  const std::vector<std::int32_t> seed = seed_input(call, input).to_vector<std::int32_t>();
  return std::bit_cast<std::uint64_t>(std::array{seed[0], seed[1]});
}

template <Tensor (*Draw)(const Shape&, double, double, Seed)>
Tensor standard_draw(OpCall& call) {
  return Draw(call.shape(0), 0, 1, seed_if_stateless(call, 1));
}

Tensor random_int_op(OpCall& call) {
  // TF.js has the bounds as attributes.
  const auto bound = [&](const char* name, int input) {
    return call.count() < 3 ? call.small_attr(name) : call.axis(input);
  };
  return random_uniform_int(call.shape(0), bound("minval", 1), bound("maxval", 2));
}

}  // namespace

OpDefs random_ops() {
  static constexpr OpDef kOps[] = {
      {"Multinomial StatelessMultinomial",
       +[](OpCall& call) { return multinomial(call[0], call.integer(1), seed_if_stateless(call, 2)); }},
      {"RandomShuffle", +[](const Tensor& x) { return random_shuffle(x); }},
      {"RandomStandardNormal", standard_draw<random_normal>},
      {"RandomUniform", standard_draw<random_uniform>},
      {"RandomUniformInt", random_int_op},
      {"TruncatedNormal StatelessTruncatedNormal StatelessTruncatedNormalV2", standard_draw<truncated_normal>},
      {"StatelessRandomNormal StatelessRandomNormalV2", stateless_float_op<fill_normal>},
      {"StatelessRandomUniform StatelessRandomUniformV2", stateless_float_op<fill_uniform>},
      {"StatelessRandomUniformInt StatelessRandomUniformIntV2", stateless_int_op},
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
