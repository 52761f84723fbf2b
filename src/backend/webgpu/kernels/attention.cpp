// Attention that stores no scores. A workgroup takes one query or four, and goes through the keys a block at a time.
// First each thread scores one key. Then the threads regroup as `slices` by `lanes`: a slice takes every so many keys
// of the block, and a lane takes some features. Each slice keeps a softmax of its own, which it rescales when a larger
// score turns up, so the slices meet only at the end.
#include <bit>
#include <cfloat>
#include <cmath>

#include "backend/webgpu/kernels/composites.h"
#include "core/check.h"

namespace weft::webgpu {
namespace {

constexpr std::int64_t kMostFeatureLanes = 32;

class AttentionShader {
 public:
  explicit AttentionShader(const Kernel& kernel)
      : kernel_(kernel), shader_(kernel), attrs_(kernel.node().as<AttentionAttrs>()), batch_(kernel.node().shape()) {
    queries_ = batch_[attrs_.query_axis];
    features_ = batch_.back();
    batch_.erase(attrs_.query_axis);
    batch_ = batch_.drop_last(1);
    rows_ = queries_ < 4 ? 1 : 4;
    shader_.set("Q", type_name(DType::Float32, rows_)).set("B", rows_ == 1 ? "u32" : "vec4<u32>").set("rows", rows_);
    shader_.set("queries", queries_).set("keys", kernel.input_shape(1).dim(-2)).set("features", features_);
    shader_.set("group_size", kGroupSize).set("heads", batch_.elements());
  }

  void lower() {
    add_score();
    const int width = vector_width(2);
    const auto lanes = std::min(
        kMostFeatureLanes, static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(features_ / width))));
    const std::int64_t chunks = ceil_div(features_ / width, lanes), tiles = ceil_div(queries_, std::int64_t{rows_});
    add_operand("value", 2, width);
    add_finish(shader_, width);
    shader_.set("width", width).set("lanes", lanes).set("slices", kGroupSize / lanes);
    add_merge();

    Ints strides = contiguous_strides(kernel_.node().shape());
    shader_.set("query_stride", strides[attrs_.query_axis]);
    strides.erase(attrs_.query_axis);
    shader_.set("start", shader_.index({batch_, Shape(strides).drop_last(1)}, "head"));
    shader_.set("chunks", chunks).set("tiles", tiles).set("lowest", float_literal(-FLT_MAX));
    shader_.set("declare", for_rows("var mixed$r = $V(); ")).set("rescale", for_rows("mixed$r *= shrink$pick; "));
    shader_.set("mix", for_rows("mixed$r += weights$pick * v; "));
    shader_.set("store", for_rows(R"(
  let result$r = merge(local, mixed$r, largest$pick, total$pick);
  if (live && first + $r < $queries) { finish($start + (first + $r) * $query_stride + feature, result$r); })"));
    shader_.add(R"(var<workgroup> scores: array<$Q, $group_size>;
fn weigh(x: $Q) -> $Q { return select(exp(x), x, (bitcast<$B>(x) & $B(0x7fffffffu)) > $B(0x7f800000u)); })");
    shader_.dispatch(chunks * tiles * batch_.elements(), R"(
  let first = group / $chunks % $tiles * $rows;
  let head = min(group / ($chunks * $tiles), $heads - 1u);
  let feature = (group % $chunks * $lanes + local % $lanes) * $width;
  let slice = local / $lanes;
  let live = group < $chunks * $tiles * $heads && feature < $features && slice == 0u;
  var largest = $Q($lowest);
  var total = $Q();
  $declare
  for (var block = 0u; block < $keys; block += $group_size) {
    let count = min($keys - block, $group_size);
    if (local < count) { scores[local] = score(head, first, block + local); }
    workgroupBarrier();
    let earlier = largest;
    for (var j = slice; j < count; j += $slices) { largest = max(largest, scores[j]); }
    let shrink = weigh(earlier - largest);
    total *= shrink;
    $rescale
    for (var j = slice; j < count; j += $slices) {
      let weights = weigh(scores[j] - largest);
      let v = value(head, block + j, min(feature, $features - $width));
      total += weights;
      $mix
    }
    workgroupBarrier();
  }$store)");
  }

 private:
  /// `text` once for each of a workgroup's queries. `$r` is its number, and `$pick` takes its part of a `$Q`.
  std::string for_rows(std::string_view text) {
    std::string all;
    for (int row = 0; row < rows_; ++row) {
      shader_.set("r", std::to_string(row)).set("pick", rows_ == 1 ? "" : fmt::format("[{}]", row));
      all += shader_.expand(text);
    }
    return all;
  }

  Ints strides_of(int operand) const { return kernel_.out.operand_strides(kernel_.task, operand); }

  int vector_width(int operand) const {
    std::int64_t bits = kernel_.task.operands[operand].offset | kernel_.input_shape(operand).back();
    for (const std::int64_t stride : Shape(strides_of(operand)).drop_last(1)) bits |= stride;
    return width_for(bits & 3);
  }

  /// Declares `fn NAME(head, row, column)`.
  void add_operand(const std::string& name, int operand, int width) {
    const Shape strides = strides_of(operand);
    const plan::Load& view = kernel_.task.operands[operand];
    shader_.set("name", name).set("X", type_name(view.dtype, width)).set("read", shader_.reader(view.value, width));
    shader_.set("offset", view.offset).set("head", shader_.index({batch_, strides.drop_last(2)}, "head"));
    shader_.set("down", strides.dim(-2))
        .set("along", strides.back())
        .add(R"(fn $name(head: u32, row: u32, column: u32) -> $X {
  return $read($offset + $head + row * $down + column * $along);
})");
  }

  void add_score() {
    const int width = std::min(vector_width(0), vector_width(1));
    add_operand("query", 0, width);
    add_operand("key", 1, width);
    shader_.set("infinity", float_literal(INFINITY));
    std::string masks;
    for (int i = 0; i < attrs_.mask_count; ++i) {
      const std::string name = fmt::format("mask{}", i);
      add_operand(name, 3 + i, 1);
      shader_.set("mask", name);
      if (attrs_.masks[i] == MaskKind::Add) {
        masks += for_rows("s$r += $mask(head, row$r, j);\n");
      } else if (attrs_.masks[i] == MaskKind::Replace) {
        masks += for_rows("{ let m = $mask(head, row$r, j); s$r = select(m, s$r, bitcast<u32>(m) == 0x7f800000u); }\n");
      } else {
        masks += for_rows("if (i32(j) >= $mask(head, row$r, 0u)) { s$r -= $infinity; }\n");
      }
    }
    shader_.set("masks", masks).set("step", width).set("depth", kernel_.input_shape(0).back());
    shader_.set("scale", float_literal(attrs_.scale));
    shader_.set("declare", for_rows("let row$r = min(first + $r, $queries - 1u); var s$r = 0.0;\n"));
    shader_.set("multiply",
                for_rows(width == 1 ? "s$r += query(head, row$r, i) * k; " : "s$r += dot(query(head, row$r, i), k); "));
    shader_.set("scaled", for_rows("s$r *= $scale; ")).set("all", for_rows("s$r, "));
    shader_.add(R"(fn score(head: u32, first: u32, j: u32) -> $Q {
  $declare
  for (var i = 0u; i < $depth; i += $step) { let k = key(head, j, i); $multiply}
  $scaled
  $masks
  return $Q($all);
})");
  }

  /// Declares `fn merge`, which gives the threads of slice 0 one query's result. All threads must call it.
  void add_merge() {
    shader_.set("undefined", attrs_.zeroes_nan_weights ? "0.0" : "nan()");
    shader_.add(R"(var<workgroup> mixtures: array<$V, $group_size>;
var<workgroup> softmaxes: array<vec2<f32>, $group_size>;
fn merge(local: u32, mixed: $V, largest: f32, total: f32) -> $V {
  mixtures[local] = mixed;
  softmaxes[local] = vec2(largest, total);
  workgroupBarrier();
  var result = $V();
  if (local < $lanes) {
    var top = largest;
    for (var i = local; i < $group_size; i += $lanes) { top = max(top, softmaxes[i].x); }
    var sum = 0.0;
    for (var i = local; i < $group_size; i += $lanes) {
      let share = expf(softmaxes[i].x - top);
      sum += share * softmaxes[i].y;
      result += share * mixtures[i];
    }
    result = select(result / sum, $V($undefined), is_nan(sum) || sum == 0.0);
  }
  workgroupBarrier();
  return result;
})");
  }

  const Kernel& kernel_;
  Shader shader_;
  const AttentionAttrs& attrs_;
  Shape batch_;
  std::int64_t queries_;
  std::int64_t features_;
  /// The queries of one workgroup.
  int rows_;
};

}  // namespace

void lower_attention(const Kernel& kernel) { AttentionShader(kernel).lower(); }

}  // namespace weft::webgpu
