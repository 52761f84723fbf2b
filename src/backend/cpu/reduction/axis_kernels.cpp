// Kernels that read along one axis in order: arg-reductions, scans, softmax and normalization.
#include "backend/cpu/elementwise/epilogue.h"
#include "backend/cpu/reduction/reduction_kernels.h"
#include "backend/cpu/reduction/row_ops.h"
#include "backend/cpu/runtime/element_type.h"
#include "backend/cpu/simd/simd_target.h"

namespace weft::cpu {
namespace {

constexpr std::int64_t kAxisStrip = 64;

/// An array as [outer, length, inner].
struct AxisExtents {
  AxisExtents(const Shape& shape, int axis)
      : outer(shape.slice(0, axis).elements()), length(shape[axis]), inner(shape.drop_first(axis + 1).elements()) {}

  /// Calls `visit(outer index, first column, columns)` for strips of the inner axis.
  template <class Visit>
  void for_each_strip(Workers& workers, const Visit& visit) const {
    const std::int64_t strips = ceil_div(inner, kAxisStrip);
    const double cost = 4.0 * static_cast<double>(length * std::min(inner, kAxisStrip));
    workers.split(outer * strips, cost, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t index = begin / strips, strip = begin % strips; begin < end; ++begin) {
        visit(index, strip * kAxisStrip, std::min(kAxisStrip, inner - strip * kAxisStrip));
        if (++strip == strips) strip = 0, ++index;
      }
    });
  }

  std::int64_t outer, length, inner;
};

template <class T, class Better>
KernelPtr arg_reduce_with(AxisExtents extents, Better better) {
  return make_kernel([extents, better](const KernelCall& call) {
    extents.for_each_strip(call.workers, [&](std::int64_t index, std::int64_t first, std::int64_t columns) {
      for (std::int64_t column = first; column < first + columns; ++column) {
        const T* from = call.input<T>(0) + index * extents.length * extents.inner + column;
        T best = extents.length > 0 ? from[0] : T{};
        std::int64_t best_position = 0;
        for (std::int64_t position = 1; position < extents.length; ++position) {
          if (!better(from[position * extents.inner], best)) continue;
          best = from[position * extents.inner];
          best_position = position;
        }
        call.output<std::int32_t>()[index * extents.inner + column] = static_cast<std::int32_t>(best_position);
      }
    });
  });
}

template <class T>
void scan_strip(const ScanAttrs& attrs, const AxisExtents& extents, const T* from, T* to, std::int64_t columns) {
  using Total = std::conditional_t<std::is_same_v<T, float>, double, T>;
  const bool product = attrs.op == ReduceOp::Prod;
  const auto advance = [&](Total& total, std::int64_t at) {
    const Total before = total;
    total = product ? wrapping_multiply<Total>(total, from[at]) : wrapping_add<Total>(total, from[at]);
    to[at] = static_cast<T>(attrs.exclusive ? before : total);
  };
  const std::int64_t start = attrs.reverse ? (extents.length - 1) * extents.inner : 0;
  const std::int64_t step = attrs.reverse ? -extents.inner : extents.inner;
  if (columns == 1) {
    Total total = product;
    for (std::int64_t i = 0; i < extents.length; ++i) advance(total, start + i * step);
    return;
  }
  Total totals[kAxisStrip];
  std::fill_n(totals, columns, Total(product));
  for (std::int64_t i = 0; i < extents.length; ++i) {
    for (std::int64_t column = 0; column < columns; ++column) advance(totals[column], start + i * step + column);
  }
}

}  // namespace

KernelPtr make_arg_reduce_kernel(const KernelSpec& spec) {
  const ArgReduceAttrs& attrs = spec.anchor().as<ArgReduceAttrs>();
  const AxisExtents extents(spec.operand(0).shape, attrs.axis);
  if (spec.operand(0).dtype == DType::Float32 && extents.inner > 1 && extents.length > 0) {
    return make_kernel([extents, largest = attrs.op == ReduceOp::Max](const KernelCall& call) {
      extents.for_each_strip(call.workers, [&](std::int64_t index, std::int64_t first, std::int64_t columns) {
        simd_table<RowOps>().arg_best_columns(
            {call.input(0) + index * extents.length * extents.inner + first,
             call.output() + index * extents.inner + first, columns, 1, extents.length, extents.inner, 1},
            largest);
      });
    });
  }
  return with_element_type<std::uint8_t>(spec.operand(0).dtype, [&]<class T>(T) {
    return attrs.op == ReduceOp::Max ? arg_reduce_with<T>(extents, std::greater<T>())
                                     : arg_reduce_with<T>(extents, std::less<T>());
  });
}

KernelPtr make_scan_kernel(const KernelSpec& spec) {
  const ScanAttrs attrs = spec.anchor().as<ScanAttrs>();
  const AxisExtents extents(spec.operand(0).shape, attrs.axis);
  return with_element_type<std::uint8_t>(spec.operand(0).dtype, [&]<class T>(T) {
    return make_kernel([attrs, extents](const KernelCall& call) {
      extents.for_each_strip(call.workers, [&](std::int64_t index, std::int64_t first, std::int64_t columns) {
        const std::int64_t offset = index * extents.length * extents.inner + first;
        scan_strip(attrs, extents, call.input<T>(0) + offset, call.output<T>() + offset, columns);
      });
    });
  });
}

KernelPtr make_row_kernel(const KernelSpec& spec) {
  const GraphNode& node = spec.anchor();
  const RowOps& ops = simd_table<RowOps>();
  const RowFunction function = node.is(Prim::Softmax)        ? ops.softmax
                               : node.is(Prim::Normalize)    ? ops.normalize
                               : node.is(Prim::RmsNormalize) ? ops.rms_normalize
                                                             : ops.log_softmax;
  const float epsilon = node.is(Prim::Normalize) || node.is(Prim::RmsNormalize) ? node.as<NormalizeAttrs>().epsilon : 0;
  const std::int64_t length = node.shape().empty() ? 1 : node.shape().back(), rows = node.type.elements() / length;
  const auto run = [=, epilogue = Epilogue(spec)](const KernelCall& call) {
    const std::int64_t batch = ceil_div(4096, length);
    call.workers.split(rows, 4.0 * length + 100, [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t row = begin; row < end; row += batch) {
        const std::int64_t count = std::min(batch, end - row);
        float* to = call.output() + row * length;
        function({call.input(0) + row * length, to, count, length, epsilon});
        epilogue.apply(call.inputs, {to, length, row, count, 0, length});
      }
    });
  };
  return make_kernel(run, {.overwritable_inputs = {0}});
}

}  // namespace weft::cpu
