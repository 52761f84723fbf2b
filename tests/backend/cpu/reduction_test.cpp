#include "backend/cpu/primitives.h"

namespace weft::test::raw {
namespace {

Operation reduction(ReduceOp op, const TensorType& input, const Ints& axes) {
  TensorType type = input;
  for (const std::int64_t axis : axes) type.shape[axis] = 1;
  return {Prim::Reduce, type, ReduceAttrs{op, axes}};
}

TEST(CpuReduction, EveryOpOverAnyAxes) {
  const std::pair<Shape, Ints> rows[] = {
      {{20011}, {0}},         {{37, 67}, {1}},
      {{301, 3}, {1}},        {{35, 2}, {1}},
      {{35, 4}, {1}},         {{2, 301, 3}, {1}},
      {{131, 301}, {0}},      {{5, 7, 3, 9}, {0, 2}},
      {{5, 7, 3, 9}, {1, 3}}, {{3, 4, 5, 2, 3}, {0, 2, 4}},
      {{5, 1, 7}, {1}},       {{4, 1, 3, 2}, {0, 2}},
      {{3, 0, 5}, {1}},       {{0}, {0}},
  };
  for (const auto& [shape, axes] : rows) {
    for (const ReduceOp op : {ReduceOp::Sum, ReduceOp::Prod, ReduceOp::Max, ReduceOp::Min, ReduceOp::Mean}) {
      const float centre = op == ReduceOp::Prod ? 1 : 0.2f;
      Tensors inputs = {random_tensor(shape, 1, centre - 0.1f, centre + 0.1f)};
      if (op != ReduceOp::Mean) inputs.push_back(sample(shape, DType::Int32));
      if (op == ReduceOp::Max || op == ReduceOp::Min) inputs.push_back(sample(shape, DType::Bool));
      for (const Tensor& x : inputs) check(reduction(op, type_of(x), axes), {x});
    }
  }
}

TEST(CpuReduction, NanAndInfinity) {
  std::vector<float> values(3 * 70, 1);
  values[5] = kNan;
  values[70 + 69] = kInfinity;
  const Tensor x = tensor(values, {3, 70});
  for (const int axis : {0, 1}) {
    for (const ReduceOp op : {ReduceOp::Sum, ReduceOp::Max, ReduceOp::Min}) check(reduction(op, type_of(x), axis), {x});
    check({Prim::ArgReduce, {x.shape().with(axis, 1), DType::Int32}, ArgReduceAttrs{ReduceOp::Max, axis}}, {x});
  }
}

TEST(CpuReduction, LongSumsDoNotDrift) {
  const Tensor x = tensor(std::vector<float>(2000000, 0.1f), {1000000, 2});
  EXPECT_TRUE(has_values(record(reduction(ReduceOp::Mean, type_of(x), {0}), {x}), {1, 2}, {0.1f, 0.1f}, 3e-7));
  EXPECT_TRUE(has_values(record(reduction(ReduceOp::Sum, type_of(x), {0, 1}), {x}), {1, 1}, {200000}, 3e-6));
}

TEST(CpuReduction, ArgReduceAndScan) {
  for (const DType dtype : {DType::Float32, DType::Int32}) {
    const Tensor x = sample({5, 13, 71}, dtype);
    for (int axis = 0; axis < 3; ++axis) {
      for (const bool flag : {false, true}) {
        const ArgReduceAttrs best{flag ? ReduceOp::Max : ReduceOp::Min, axis};
        check({Prim::ArgReduce, {x.shape().with(axis, 1), DType::Int32}, best}, {x});
        check({Prim::Scan, type_of(x), ScanAttrs{ReduceOp::Sum, axis, flag, !flag}}, {x});
        check({Prim::Scan, type_of(x), ScanAttrs{ReduceOp::Prod, axis, flag, flag}}, {x});
      }
    }
  }
}

TEST(CpuReduction, RowKernelsWithAnEpilogue) {
  for (const Shape& shape : {Shape{7, 1}, Shape{601, 3}, Shape{3, 11, 77}, Shape{2, 5003}}) {
    for (const Prim prim : {Prim::Softmax, Prim::LogSoftmax, Prim::Normalize}) {
      SCOPED_TRACE(std::string(traits_of(prim).name) + to_string(shape));
      const Attrs attrs = prim == Prim::Normalize ? Attrs(NormalizeAttrs{1e-3f}) : Attrs();
      check(
          [&](Inputs in) {
            const Tensor rows = record({prim, {shape}, attrs}, {map(UnaryOp::Neg, in[0])});
            return Tensors{map(UnaryOp::Abs, zip(BinaryOp::Add, zip(BinaryOp::Mul, rows, in[1]), in[1]))};
          },
          {random_tensor(shape, 1, -100, 100), sample({shape.back()})});
    }
  }
  const Tensor masked = tensor({-kInfinity, 1.0f, 2.0f, kNan, 0.0f, 1.0f, -1e30f, -1e30f, -1e30f}, {3, 3});
  check({Prim::Softmax, type_of(masked)}, {masked});
  check({Prim::LogSoftmax, type_of(masked)}, {masked});
}

TEST(CpuReduction, FftOfAnySize) {
  for (const int size : {1, 2, 8, 17, 30, 64, 97, 143, 200}) {
    for (const bool inverse : {false, true})
      check({Prim::Fft, {{3, size, 2}}, FftAttrs{inverse}}, {sample({3, size, 2})});
  }
}

}  // namespace
}  // namespace weft::test::raw
