#include "backend/cpu/primitives.h"
#include "weft/compile.h"

namespace weft::test::raw {
namespace {

std::vector<float> awkward_floats() {
  std::vector<float> values = {kNan};
  for (const float size : {0.0f,  1e-30f, 1e-8f, 1e-3f, 0.5f,   1.0f,    1.5f, 2.5f, 3.0f,  9.0f,
                           20.0f, 87.0f,  88.6f, 90.0f, 200.0f, 8000.0f, 1e6f, 3e9f, 1e30f, kInfinity}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

Tensor awkward_ints(const Shape& shape) {
  return tensor<int>({0, 1, -1, 2, -2, 7, -7, 31, 40, INT32_MAX, INT32_MIN}, shape);
}

TEST(CpuElementwise, UnaryOps) {
  for (int code = 0; code <= static_cast<int>(UnaryOp::Gelu); ++code) {
    const auto op = static_cast<UnaryOp>(code);
    const UnaryAttrs attrs{op, op == UnaryOp::Clamp ? -2 : 0.25f, 1.5f};
    Tensors inputs;
    if (op != UnaryOp::Not) inputs = {tensor(awkward_floats()), random_tensor({3, 333}, 1, -6, 6)};
    if (op <= UnaryOp::Not) inputs.push_back(awkward_ints({11}));
    if (op == UnaryOp::Not) inputs.push_back(sample({37}, DType::Bool));
    for (const Tensor& x : inputs) check({Prim::Unary, type_of(x), attrs}, {x}, 1e-6);
  }
}

TEST(CpuElementwise, SmallResultsKeepTheirRelativeAccuracy) {
  struct Row {
    UnaryOp op;
    float low, high;
    double (*exact)(double);
  };
  const Row rows[] = {
      {UnaryOp::Exp, -80, 80, std::exp},
      {UnaryOp::Expm1, -1e-3f, 1e-3f, std::expm1},
      {UnaryOp::Log, 0.9f, 1.1f, std::log},
      {UnaryOp::Log1p, -1e-4f, 1e-4f, std::log1p},
      {UnaryOp::Tanh, -1e-3f, 1e-3f, std::tanh},
      {UnaryOp::Erf, -1e-3f, 1e-3f, std::erf},
      {UnaryOp::Sin, -1e-3f, 1e-3f, std::sin},
      {UnaryOp::Erf, -5, 5, std::erf},
      {UnaryOp::Erfc, 0, 3, std::erfc},
      {UnaryOp::Tan, -31, 31, std::tan},
      {UnaryOp::Asin, -1, 1, std::asin},
      {UnaryOp::Acos, -1, 1, std::acos},
      {UnaryOp::Atan, -4, 4, std::atan},
      {UnaryOp::Sinh, -1e-3f, 1e-3f, std::sinh},
      {UnaryOp::Sinh, -89, 89, std::sinh},
      {UnaryOp::Cosh, -89, 89, std::cosh},
      {UnaryOp::Asinh, -1e-3f, 1e-3f, std::asinh},
      {UnaryOp::Asinh, -1e30f, 1e30f, std::asinh},
      {UnaryOp::Acosh, 1, 1.001f, std::acosh},
      {UnaryOp::Acosh, 1, 1e30f, std::acosh},
      {UnaryOp::Atanh, -1, 1, std::atanh},
      {UnaryOp::Gelu, -1, 8, [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }},
      {UnaryOp::Sigmoid, -60, 0, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {UnaryOp::Softplus, -60, 0, [](double x) { return std::log1p(std::exp(x)); }},
  };
  for (const Row& row : rows) {
    const Tensor x = random_tensor({2001}, 1, row.low, row.high), y = map(row.op, x);
    double worst = 0;
    for (int i = 0; i < x.size(); ++i) {
      if (const double exact = row.exact(x.data()[i]); exact != 0)
        worst = std::max(worst, std::abs(y.data()[i] / exact - 1));
    }
    EXPECT_LT(worst, row.op == UnaryOp::Erfc ? 2e-6 : 5e-7) << name_of({Prim::Unary, {}, UnaryAttrs{row.op}});
  }
}

TEST(CpuElementwise, BinaryOpsOnEveryPairOfAwkwardValues) {
  const std::vector<float> floats = awkward_floats();
  for (int code = 0; code <= static_cast<int>(BinaryOp::ShiftRight); ++code) {
    const auto op = static_cast<BinaryOp>(code);
    SCOPED_TRACE(name_of({Prim::Binary, {}, op}));
    const auto both = [op](Inputs in) { return Tensors{zip(op, in[0], in[1])}; };
    // The floor of a quotient shows whether that was a denormal, which kernels flush to zero.
    if (op == BinaryOp::FloorDiv) {
      check(both, {random_tensor({9, 1}, 1, -50, 50), sample({21})});
    } else if (op <= BinaryOp::Prelu) {
      check(both, {tensor(floats, {-1, 1}), tensor(floats)});
    }
    if (op != BinaryOp::Atan2 && op != BinaryOp::Prelu) check(both, {awkward_ints({11, 1}), awkward_ints({11})});
    if (op >= BinaryOp::And && op <= BinaryOp::Xor)
      check(both, {sample({9, 1}, DType::Bool), sample({21}, DType::Bool)});
  }
}

TEST(CpuElementwise, ComparisonsAndCasts) {
  const std::vector<float> floats = awkward_floats();
  const Tensors pairs[] = {{tensor(floats, {-1, 1}), tensor(floats)},
                           {awkward_ints({11, 1}), awkward_ints({11})},
                           {sample({9, 1}, DType::Bool), sample({21}, DType::Bool)}};
  for (const Tensors& pair : pairs) {
    check(
        [](Inputs in) {
          Tensors results;
          for (int code = 0; code < 6; ++code) results.push_back(zip(static_cast<CompareOp>(code), in[0], in[1]));
          for (const DType to : {DType::Float32, DType::Int32, DType::Bool}) results.push_back(convert(in[1], to));
          return results;
        },
        pair);
  }
}

TEST(CpuElementwise, ConstantWholePowers) {
  for (const float power : {2.0f, 3.0f, -2.0f, 0.0f, 2.5f}) {
    const Tensor exponent = tensor({power});
    buffer_of(exponent)->mark_constant();
    check([&](Inputs in) { return Tensors{zip(BinaryOp::Pow, in[0], exponent)}; }, {random_tensor({99}, 1, -3, 3)});
  }
}

TEST(CpuElementwise, BroadcastsInFusedRegions) {
  const Shape rows[][3] = {
      {{}, {}, {}},
      {{20011}, {}, {20011}},
      {{2, 67, 53, 3}, {3}, {2, 67, 53, 1}},
      {{3, 40, 24}, {3, 1, 24}, {40, 1}},
      {{700, 2, 3}, {700, 1, 3}, {2, 1}},
      {{3, 5001}, {3, 1}, {5001}},
      {{5, 1, 7, 1}, {1, 6, 1, 70}, {5, 6, 1, 1}},
      {{300, 1}, {1}, {1, 1}},
  };
  for (const auto& shapes : rows) {
    SCOPED_TRACE(to_string(shapes[0]));
    check(
        [](Inputs in) {
          const Tensor sum = zip(BinaryOp::Add, zip(BinaryOp::Mul, in[0], in[1]), in[2]);
          const Tensor mask = zip(BinaryOp::Xor, zip(CompareOp::Less, in[0], in[2]), in[3]);
          const Tensor chosen = record({Prim::Select, type_of(sum)}, {mask, map(UnaryOp::Tanh, sum), in[1]});
          return Tensors{chosen, zip(BinaryOp::And, mask, in[4]), zip(BinaryOp::Sub, chosen, sum), sum};
        },
        {sample(shapes[0]), sample(shapes[1], DType::Float32, 2), sample(shapes[2], DType::Float32, 3),
         sample(shapes[1], DType::Bool), sample(shapes[2], DType::Bool)});
  }
}

TEST(CpuElementwise, ARecurrentCellReadsSlices) {
  check(
      [](Inputs in) {
        const auto gate = [&](int i, UnaryOp op) { return map(op, cut(in[0], {0, 37 * i}, {61, 37})); };
        const Tensor kept = zip(BinaryOp::Mul, gate(1, UnaryOp::Sigmoid), in[1]);
        const Tensor cell =
            zip(BinaryOp::Add, kept, zip(BinaryOp::Mul, gate(0, UnaryOp::Sigmoid), gate(2, UnaryOp::Tanh)));
        return Tensors{cell, zip(BinaryOp::Mul, gate(3, UnaryOp::Sigmoid), map(UnaryOp::Tanh, cell))};
      },
      {sample({61, 148}), sample({61, 37})});
}

TEST(CpuElementwise, ManyLiveValuesAndALongChain) {
  check(
      [](Inputs in) {
        Tensors powers = {in[0]};
        for (int i = 0; i < 60; ++i) powers.push_back(zip(BinaryOp::Mul, powers.back(), in[1]));
        Tensor total = powers.back();
        for (int i = 59; i >= 0; --i) total = zip(BinaryOp::Sub, powers[i], total);
        return Tensors{total};
      },
      {sample({101, 7}), sample({7})});
}

TEST(CpuElementwise, IotaAndRandom) {
  check({Prim::Iota, {{20001}, DType::Int32}}, {});
  for (const Distribution kind : {Distribution::Uniform, Distribution::Normal, Distribution::TruncatedNormal}) {
    check({Prim::Random, {{5003}}, RandomAttrs{kind}}, {random_key(7)}, kind == Distribution::Uniform ? 0 : 1e-5);
  }
}

TEST(CpuElementwise, AdamIsRecognisedWithAndWithoutDecay) {
  const auto times = [](const Tensor& x, float factor) { return zip(BinaryOp::Mul, x, factor); };
  const Tensors inputs = {sample({9004}), sample({9001}, DType::Float32, 2), random_tensor({9001}, 3, 0, 1),
                          sample({9001}, DType::Float32, 4)};
  enum Form { kPlain, kDecaying, kFromBucket, kOther };
  for (const Form form : {kPlain, kDecaying, kFromBucket, kOther}) {
    const auto update = [&](Inputs in) {
      const Tensor gradient = cut(in[0], {form == kFromBucket ? 3 : 0}, {9001});
      const Tensor first = zip(BinaryOp::Add, times(in[1], 0.9F), times(gradient, 0.1F));
      const Tensor second =
          zip(BinaryOp::Add, times(in[2], 0.8F), times(map(UnaryOp::Square, form == kOther ? in[1] : gradient), 0.2F));
      const Tensor change =
          zip(BinaryOp::Div, times(first, 0.3F), zip(BinaryOp::Add, map(UnaryOp::Sqrt, second), 0.01F));
      return Tensors{first, second, zip(BinaryOp::Sub, form == kDecaying ? times(in[3], 0.7F) : in[3], change)};
    };
    check(update, inputs);
    const KeepSettings keep;
    set_backend("cpu");
    EXPECT_EQ(CompiledFunction(update).describe(inputs).find("adam") == std::string::npos, form == kOther);
  }
}

}  // namespace
}  // namespace weft::test::raw
