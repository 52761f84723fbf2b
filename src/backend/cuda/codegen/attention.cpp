// The launches of attention.cuh: the bounds of the masks, then the result or the two kernels of the gradient.
#include "backend/cuda/codegen/emitter.h"

namespace weft::cuda {
namespace {

constexpr std::int64_t kAttentionRows = 64;
// The sizes of TileBounds and QueryStats in attention.cuh, in 32-bit words.
constexpr std::int64_t kBoundsWords = 130, kQueryStatsWords = 384;
// The keys and values of the matrices that are worked on together should stay in the cache.
constexpr std::int64_t kCachedAttentionBytes = std::int64_t{32} << 20;

class AttentionEmitter {
 public:
  AttentionEmitter(CudaEmitter& out, const Task& task)
      : out_(out),
        task_(task),
        node_(out.node(task)),
        attrs_(node_.as<AttentionAttrs>()),
        queries_(out.operand_shape(task, 0).dim(-2)),
        depth_(out.operand_shape(task, 0).back()),
        keys_(out.operand_shape(task, 2).dim(-2)),
        features_(out.operand_shape(task, 2).back()),
        tiles_(ceil_div(queries_, kAttentionRows)),
        batch_(Ints::filled(out.operand_shape(task, 0).size() - 2, 1)),
        mask_batch_(batch_) {
    for (int operand = 0; operand < kFirstMask + attrs_.mask_count; ++operand) {
      const Shape& shape = out.operand_shape(task, operand);
      for (int axis = 0; axis < batch_.rank(); ++axis) {
        batch_[axis] = std::max(batch_[axis], shape[axis]);
        if (operand >= kFirstMask) mask_batch_[axis] = std::max(mask_batch_[axis], shape[axis]);
      }
    }
  }

  void emit() {
    if (attrs_.mask_count > 0) emit_bounds();
    if (node_.is(Prim::Attention)) return emit_forward();
    query_stats_ = out_.scratch(batch_.elements() * tiles_ * kQueryStatsWords, DType::Float32);
    emit_query_gradient();
    if (!part(1).writes.empty() || !part(2).writes.empty()) emit_key_gradients();
  }

 private:
  // The task with only the writes of its result number `index`.
  Task part(int index) const {
    Task task{.anchor = task_.anchor};
    for (const Write& write : task_.writes) {
      if (write.source.index == index) task.writes.push_back(write);
    }
    return task;
  }

  Ints strides_of(int operand) const { return out_.operand_strides(task_, operand); }

  // A result has its queries at `query_axis`. This moves their stride behind those of the batch.
  static Ints result_strides(const GraphNode& forward, Ints strides) {
    std::int64_t* const from = strides.begin() + forward.as<AttentionAttrs>().query_axis;
    std::rotate(from, from + 1, strides.end() - 1);
    return strides;
  }

  static std::string offset_in(CudaSource& source, const Shape& batch, const Ints& strides) {
    return source.index({batch, Shape(strides).slice(0, batch.rank())}, "batch");
  }

  // Sets `$name` to an operand's Matrix.
  void set_matrix(CudaSource& source, const char* name, int operand, const char* sizes, const Ints& strides) const {
    source.set("start", source.input(task_.operands[operand])).set("offset", offset_in(source, batch_, strides));
    source.set_size("pitch", strides[batch_.size()]).set("sizes", source.expand(sizes));
    source.set(name, source.expand("matrix($start + isize($offset), $sizes, isize($pitch))"));
  }

  void describe(CudaSource& source, const Shape& batch) const {
    source.set_size("queries", queries_).set_size("keys", keys_).set_size("tiles", tiles_);
    source.set("depth", depth_).set("features", features_);
    source.add("const auto masks = [&](u32 query, u32 key, MaskedScore score) {");
    for (int mask = 0; mask < attrs_.mask_count; ++mask) {
      const Ints strides = strides_of(kFirstMask + mask);
      source.set("mask", source.input(task_.operands[kFirstMask + mask]))
          .set("offset", offset_in(source, batch, strides));
      source.set_size("pitch", strides[batch.size()]).set("step", strides.back());
      source.set("element", source.expand("$mask[isize($offset + query * $pitch + key * $step)]"));
      source.add(attrs_.masks[mask] == MaskKind::Add       ? "score = score.add($element);"
                 : attrs_.masks[mask] == MaskKind::Replace ? "score = score.replace($element);"
                                                           : "score = score.limit(int(key) < $element);");
    }
    source.add("return score; };");
  }

  void emit_bounds() {
    bounds_ = out_.scratch(mask_batch_.elements() * tiles_ * kBoundsWords, DType::Int32);
    CudaSource source(out_);
    source.set_size("tiles", tiles_).add("const usize batch = group / $tiles;");
    describe(source, mask_batch_);
    source.set("bounds", source.output(bounds_, DType::Int32));
    source.add(
        "find_bounds(reinterpret_cast<TileBounds*>($bounds)[group], group % $tiles * kTileRows, $queries, $keys, "
        "masks);");
    out_.launches.push_back(source.launch({"MaskBounds", fmt::format("{} queries, {} keys", queries_, keys_)},
                                          {header::kAttentionTiles, header::kAttention},
                                          mask_batch_.elements() * tiles_, 1024));
  }

  // `call(source)` prints the call of a member of `attention`. The generated variable `part` says which rows the block
  // owns.
  template <class Call>
  void emit_kernel(AttentionTiling::Kernel kernel, const char* what, double share_of_flops, Call call) {
    const DType dtype = task_.operands[0].dtype;
    const AttentionTiling tiling(kernel, depth_, features_, dtype == DType::BFloat16, out_.target);
    const bool owns_keys = kernel == AttentionTiling::KeyGradients;
    const std::int64_t parts = ceil_div(owns_keys ? keys_ : queries_, kAttentionRows * tiling.groups);
    const std::int64_t streamed =
        (owns_keys ? queries_ : keys_) * (depth_ + features_) * static_cast<std::int64_t>(element_bytes(dtype));
    CudaSource source(out_);
    source.set_size("batches", batch_.elements()).set_size("parts", parts);
    source.set_size("together", std::clamp<std::int64_t>(kCachedAttentionBytes / streamed, 1, batch_.elements()));
    source.add("const BlockAssignment work($batches, $parts, $together);\nconst usize batch = work.batch;");
    source.add(owns_keys ? "const u32 part = work.part;" : "const u32 part = $parts - 1 - work.part;");
    describe(source, batch_);
    source.set("bounds", "nullptr");
    if (bounds_ != kNoValue) {
      source.set("start", source.input(bounds_, DType::Int32));
      source.set("offset", offset_in(source, batch_, broadcast_strides(mask_batch_, mask_batch_)));
      source.set("bounds", source.expand("reinterpret_cast<const TileBounds*>($start) + $offset * $tiles"));
    }
    set_matrix(source, "query", 0, "$queries, $depth", strides_of(0));
    set_matrix(source, "key", 1, "$keys, $depth", strides_of(1));
    set_matrix(source, "value", 2, "$keys, $features", strides_of(2));
    source.set("T", std::string(stored_type(dtype))).set("width", tiling.width).set("groups", tiling.groups);
    source.set("stages", tiling.stages).set("scale", float_literal(attrs_.scale));
    source.add(
        "const Attention<$T, $width, $groups, $stages, decltype(masks)> attention{$query, $key, $value, $scale, "
        "$bounds, masks};");
    call(source);
    const KernelInfo info{task_.info.name, task_.info.detail + what, task_.info.flops * share_of_flops};
    out_.launches.push_back(source.launch(info, {header::kAttentionTiles, header::kAttention},
                                          batch_.elements() * parts, 128 * tiling.groups));
    out_.launches.back().resident_blocks = tiling.resident_blocks;
    out_.launches.back().shared_bytes = tiling.shared_bytes;
  }

  void define_result(CudaSource& source, int index, const Ints& strides) const {
    source.set("finish", "finish" + std::to_string(index)).set("offset", offset_in(source, batch_, strides));
    source.set_size("pitch", strides[batch_.size()]).set("formula", source.formula(part(index), 4));
    source.add(
        "const auto $finish = [&](u32 row, u32 column, auto anchor) {\nconst usize i = $offset + row * $pitch + "
        "column;\n$formula};");
  }

  void emit_forward() {
    emit_kernel(AttentionTiling::Forward, "", 1, [&](CudaSource& source) {
      define_result(source, 0, result_strides(node_, contiguous_strides(node_.shape())));
      source.set("statistics", "nullptr").set("zeroes_nan", attrs_.zeroes_nan_weights ? "true" : "false");
      for (const Write& write : part(1).writes) {
        source.set("start", source.output(write.value, DType::Complex64));
        source.set("statistics", source.expand("reinterpret_cast<float*>($start + batch * $queries)"));
      }
      source.add("attention.forward<$zeroes_nan>(part, $statistics, finish0);");
    });
  }

  void emit_query_gradient() {
    emit_kernel(AttentionTiling::QueryGradient, " for the queries", 0.4, [&](CudaSource& source) {
      const int dy = kFirstMask + attrs_.mask_count;
      define_result(source, 0, contiguous_strides(batch_.append({queries_, depth_})));
      set_matrix(source, "dy", dy, "$queries, $features", strides_of(dy));
      set_matrix(source, "result", dy + 1, "$queries, $features",
                 result_strides(out_[node_.inputs.back()], strides_of(dy + 1)));
      source.set("statistics", source.input(task_.operands.back()))
          .set("query_stats", source.output(query_stats_, DType::Float32));
      source.add(
          R"(attention.query_gradient(part, $dy, $result, reinterpret_cast<const float*>($statistics + batch * $queries),
reinterpret_cast<QueryStats*>($query_stats) + batch * $tiles, finish0);)");
    });
  }

  void emit_key_gradients() {
    emit_kernel(AttentionTiling::KeyGradients, " for the keys and values", 0.6, [&](CudaSource& source) {
      const int dy = kFirstMask + attrs_.mask_count;
      define_result(source, 1, contiguous_strides(batch_.append({keys_, depth_})));
      define_result(source, 2, contiguous_strides(batch_.append({keys_, features_})));
      set_matrix(source, "dy", dy, "$queries, $features", strides_of(dy));
      source.set("query_stats", source.input(query_stats_, DType::Float32));
      source.add(
          "attention.key_gradients(part, $dy, reinterpret_cast<const QueryStats*>($query_stats) + batch * $tiles, "
          "finish1, finish2);");
    });
  }

  CudaEmitter& out_;
  const Task& task_;
  const GraphNode& node_;
  const AttentionAttrs& attrs_;
  const std::int64_t queries_, depth_, keys_, features_, tiles_;
  Shape batch_, mask_batch_;
  ValueId bounds_ = kNoValue, query_stats_ = kNoValue;
};

}  // namespace

void emit_tiled_attention(CudaEmitter& out, const Task& task) { AttentionEmitter(out, task).emit(); }

}  // namespace weft::cuda
