#include "backend/cpu/primitives.h"
#include "core/weight_store.h"
#include "weft/io.h"
#include "weft/ops.h"

namespace weft::test::raw {
namespace {

Tensor codes_in(const Shape& shape, DType dtype, int seed, float low = 0, float high = 256) {
  const Tensor codes =
      cast(random_tensor(shape, seed, low, high, DType::Int32) - (dtype == DType::Int8 ? 128 : 0), dtype);
  evaluate({codes});
  return codes;
}

/// With the processor's dot instruction, and without.
void check_each_dot(const CompiledFunction::Body& body, Inputs inputs, double tolerance) {
  const KeepSettings keep;
  for (const bool allows : {true, false}) {
    Flags changed = flags();
    if (!allows) changed.disabled_rules = {"dot_instruction"};
    set_flags(changed);
    check(CompiledFunction(body), inputs, tolerance);
  }
}

struct ProductSize {
  std::int64_t rows, depth, columns;
};

TEST(CpuQuantized, IntegerSumsAreExact) {
  int seed = 0;
  for (const auto& [m, k, n] :
       {ProductSize{1, 1, 1}, {1, 131, 277}, {2, 5, 64}, {3, 64, 70}, {10, 67, 129}, {17, 9, 83}, {205, 6, 35}}) {
    // The second range is narrow enough for seven bits, and the third is where pairs of products would saturate.
    for (const auto& [low, high] : {std::pair(0.0F, 256.0F), {70.0F, 198.0F}, {255.0F, 256.0F}}) {
      SCOPED_TRACE(testing::Message() << m << "x" << k << "x" << n << " from " << low);
      const DType left = ++seed % 2 == 0 ? DType::Int8 : DType::UInt8,
                  right = seed % 4 < 2 ? DType::Int8 : DType::UInt8;
      const Tensor b = codes_in({k, n}, right, seed, low, high),
                   zeros = codes_in(seed % 5 < 2 ? Shape{} : Shape{n}, right, 3), scales = random_tensor({n}, 4);
      const Operation product{Prim::IntegerMatMul, {{m, n}, DType::Int32}};
      const auto body = [&](Inputs in) {
        return Tensors{record(product, {in[0], b, in[1], zeros}),
                       relu(cast(record(product, {in[0], in[2], in[1], zeros}), DType::Float32) * scales + scales)};
      };
      check_each_dot(body, {codes_in({m, k}, left, seed + 1, low == 255 ? 255 : 0), codes_in({}, left, seed + 2), b},
                     1e-6);
    }
  }
}

TEST(CpuQuantized, CodesAreRoundedAndSaturated) {
  const Tensor awkward = tensor({0.5F, 1.5F, 2.5F, -0.5F, -1e9F, 1e9F, kInfinity, -kInfinity, kNan, 126.5F, -0.0F});
  for (const DType dtype : {DType::Int8, DType::UInt8}) {
    check({Prim::Quantize, {awkward.shape(), dtype}}, {awkward, tensor({1.0F, 3.0F})}, 0);
    check({Prim::Quantize, {{3, 9001}, dtype}}, {sample({3, 9001}), tensor({0.007F, 100.0F})}, 0);
  }
  for (const Tensor& x : {sample({50'001}), abs(sample({37})), -abs(sample({37})), zeros({5}), tensor({1.0F, kNan}),
                          tensor({-kNan, 1.0F})}) {
    check({Prim::DynamicScale, {{2}}}, {x}, 0);
  }
}

Tensor dequantized(const Shape& shape, const BlockFormat& format, DType dtype, bool has_zeros) {
  const Shape blocks{(shape[0] - 1) / format.block_rows + 1, (shape[1] - 1) / format.block_columns + 1};
  const Tensor codes = format.bits == 16
                           ? cast(random_tensor(shape, 1) * pow(10.0F, random_tensor(shape, 2, -8, 1)), dtype)
                           : codes_in(shape.with(1, shape[1] * format.bits / 8), dtype, 1);
  const float range = format.bits == 16 ? 1 : static_cast<float>(1 << format.bits);
  const Tensor scales = random_tensor(blocks, 2) / range,
               zeros = format.bits == 16 ? Tensor(0.0F) : random_tensor(has_zeros ? blocks : Shape{}, 3, 0, range);
  evaluate({codes, scales});
  return record({Prim::Dequantize, {shape}, format}, {codes, scales, zeros});
}

TEST(CpuQuantized, StoredWeightsComputeInFloat32) {
  int turn = 0;
  for (const auto& size : {ProductSize{1, 302, 150}, {2, 64, 258}, {3, 530, 18}, {4, 602, 74}, {29, 74, 162}}) {
    const std::int64_t m = size.rows, k = size.depth, n = size.columns;
    for (const auto& form : {std::pair(4, DType::UInt8), {8, DType::UInt8}, {8, DType::Int8}, {16, DType::Float16}}) {
      const int bits = form.first;
      const DType dtype = form.second;
      for (const bool transposed : {false, true}) {
        const std::int64_t block = ++turn % 3 == 0 ? k : turn % 3 * 16, shared = turn % 5 == 0 ? 7 : 1;
        SCOPED_TRACE(testing::Message() << m << "x" << k << "x" << n << ", " << bits << " bits in blocks of " << block
                                        << ", transposed " << transposed);
        const CompiledFunction function([&](Inputs in) {
          const BlockFormat format{bits, transposed ? shared : block, transposed ? block : shared};
          return Tensors{
              tanh(matmul(in[0], dequantized(transposed ? Shape{n, k} : Shape{k, n}, format, dtype, turn % 7 < 4),
                          false, transposed) +
                   in[1])};
        });
        const Tensors inputs{sample({m, k}), sample({n})};
        check(function, inputs, 2e-5);
        EXPECT_TRUE(plan_has(function, inputs, "bits by float32"));
      }
    }
  }
}

TEST(CpuQuantized, FourBitBlocksRunOnBytesWhereTheModelAllows) {
  for (const auto& size : {ProductSize{1, 192, 277}, {2, 128, 70}, {13, 320, 35}}) {
    const std::int64_t m = size.rows, k = size.depth, n = size.columns;
    for (const std::int64_t block : {32, 64}) {
      const auto body = [&](Inputs in) {
        return Tensors{matmul(in[0], dequantized({n, k}, {4, 1, block, true}, DType::UInt8, block == 64), false, true) +
                       1.0F};
      };
      // Whole multiples of a step, of which each block has 127, lose nothing as bytes.
      const Tensor steps =
          where(range(0, static_cast<double>(k), 1, DType::Int32) % 32 == 5, -127.0F, round(sample({m, k}) * 127.0F));
      const Tensor x =
          reshape(reshape(steps, {m, -1, block}) * round(random_tensor({m, k / block, 1}, 5, -0.5, 3)), {m, k}) /
          256.0F;
      check_each_dot(body, {x}, 2e-5);
      EXPECT_TRUE(plan_has(CompiledFunction(body), {x}, "4 bits by int8"));
      check_each_dot(body, {where(x == 0.0F, kNan, x)}, 2e-5);
    }
  }
}

TEST(CpuQuantized, ProductsOfOneOperandShareALaunch) {
  const KeepSettings keep;
  Flags changed = flags();
  changed.threads = 3;
  set_flags(changed);
  const Tensor weights = sample({130, 190}),
               codes[] = {codes_in({130, 190}, DType::Int8, 1), codes_in({130, 90}, DType::Int8, 2)},
               zero = scalar(3, DType::Int8);
  const CompiledFunction function([&](Inputs in) {
    const Tensor first = matmul(in[0], weights),
                 bytes = record({Prim::Quantize, {in[0].shape(), DType::Int8}}, {in[0], tensor({0.01F, 3.0F})});
    Tensors results{cumsum(first, 1), tanh(matmul(in[0], dequantized({130, 100}, {4, 32, 1}, DType::UInt8, true))),
                    matmul(in[0], weights * 2.0F) * first};
    for (const Tensor& each : codes) {
      const Tensor sums = record({Prim::IntegerMatMul, {{7, each.dim(1)}, DType::Int32}}, {bytes, each, zero, zero});
      results.push_back(cast(sums, DType::Float32) * (in[1] * sample({each.dim(1)})));
    }
    return results;
  });
  const Tensors inputs{sample({7, 130}), 0.5F};
  check(function, inputs, 5e-5);
  EXPECT_TRUE(plan_has(function, inputs, "merged 4 bits"));
  EXPECT_TRUE(plan_has(function, inputs, "merged int8"));
}

TEST(CpuQuantized, WeightsFromAFileStayAsSmallAsThere) {
  const KeepSettings keep;
  set_backend("cpu");
  const io::Weight weight{"w", random_tensor({700, 402}, 1)};
  const Tensors inputs{sample({2, 700}), tensor({3, 699, 700, -1, 64})};
  for (const auto form :
       {io::Quantization::Float16, io::Quantization::Uint8, io::Quantization::Int8, io::Quantization::Int4}) {
    const io::EncodedWeights file = io::encode_weights({&weight, 1}, form);
    const auto load = [&] { return io::decode_weights(file.specs, file.data)[0].value; };
    const auto run = [](const Tensor& table, Inputs in) {
      return Tensors{matmul(in[0], table), gather(table, in[1], 0, 0, OutOfRange::Zero)};
    };
    const Tensors expected = run(tensor(load().to_vector(), {700, 402}), inputs);
    evaluate(expected);

    const std::int64_t before = memory().bytes;
    const Tensor table = load();
    const CompiledFunction function([&](Inputs in) { return run(table, in); });
    for (int round = 0; round < 5; ++round) {
      const Tensors actual = function(inputs);
      for (const int i : {0, 1}) EXPECT_TRUE(is_close(actual[i], expected[i], 2e-5));
    }
    // It is held once for the product and once for the lookups.
    EXPECT_LT(memory().bytes - before, 2.2 * static_cast<double>(file.data.size()));
    EXPECT_TRUE(is_close(table, load(), 0));
  }
}

TEST(CpuQuantized, PackedCodesReplaceThePlainOnesAndGiveThemBack) {
  const KeepSettings keep;
  set_backend("cpu");
  const Tensor codes = codes_in({301, 259}, DType::Int8, 1, 30, 200), zero = codes_in({}, DType::Int8, 2),
               scale = random_tensor({259}, 3);
  const Tensor bytes = codes_in({301, 259}, DType::Int8, 1, 30, 200);
  const CompiledFunction function([&](Inputs in) {
    return Tensors{record({Prim::IntegerMatMul, {{in[0].dim(0), 259}, DType::Int32}},
                          {cast(in[0], DType::Int8), codes, zero, zero}),
                   matmul(in[0], cast(bytes, DType::Float32) * scale)};
  });
  function({sample({1, 301})});
  const std::int64_t packings = packings_so_far();
  function({sample({9, 301})});
  EXPECT_EQ(packings_so_far(), packings);
  for (const Tensor& each : {codes, bytes}) {
    EXPECT_FALSE(buffer_of(each)->on_host());
    EXPECT_TRUE(is_close(each, codes_in({301, 259}, DType::Int8, 1, 30, 200), 0));
  }
}

}  // namespace
}  // namespace weft::test::raw
