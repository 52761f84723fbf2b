#include "graph_model/ops/philox.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace weft::tf {
namespace {

using Words = std::array<std::uint32_t, 4>;

Words encrypt(const Philox::State& state) {
  using Pair = std::array<std::uint32_t, 2>;
  auto key = std::bit_cast<Pair>(state[0]);
  auto x = std::bit_cast<Words>(std::array{state[1], state[2]});
  for (int round = 0; round < 10; ++round) {
    const auto a = std::bit_cast<Pair>(std::uint64_t{0xd2511f53} * x[0]);
    const auto b = std::bit_cast<Pair>(std::uint64_t{0xcd9e8d57} * x[2]);
    x = {b[1] ^ x[1] ^ key[0], b[0], a[1] ^ x[3] ^ key[1], a[0]};
    key = {key[0] + 0x9e3779b9U, key[1] + 0xbb67ae85U};
  }
  return x;
}

template <class T>
std::array<double, 2> box_muller(double first, double second) {
  const T radius = std::sqrt(-2 * std::log(std::max(static_cast<T>(first), static_cast<T>(1e-7))));
  const auto turn = static_cast<T>(2 * std::numbers::pi * second);
  return {radius * std::sin(turn), radius * std::cos(turn)};
}

}  // namespace

Philox::State Philox::scrambled(std::int64_t first, std::int64_t second) {
  const Words mixed =
      encrypt({0x02461e293ec8f720, static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(second)});
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(mixed);
  return {halves[0], 0, halves[1]};
}

Philox::State Philox::advanced(State state, std::uint64_t blocks) {
  state[1] += blocks;
  state[2] += state[1] < blocks ? 1 : 0;
  return state;
}

std::uint32_t Philox::word() {
  if (used_ == block_.size()) {
    block_ = encrypt(state_);
    state_ = advanced(state_, 1);
    used_ = 0;
  }
  return block_[used_++];
}

std::uint64_t Philox::wide_word() {
  const std::uint64_t low = word();
  return low | std::uint64_t{word()} << 32;
}

double Philox::uniform(DataType type) {
  const std::uint64_t drawn = type == DataType::Double ? std::rotl(wide_word(), 32) : word();
  const std::uint64_t levels = std::uint64_t{1} << fraction_bits(type);
  return static_cast<double>(drawn & (levels - 1)) / static_cast<double>(levels);
}

std::array<double, 2> Philox::normal_pair(DataType type) {
  const DataType drawn = type == DataType::Double ? type : DataType::Float;
  const double first = uniform(drawn), second = uniform(drawn);
  return drawn == DataType::Double ? box_muller<double>(first, second) : box_muller<float>(first, second);
}

}  // namespace weft::tf
