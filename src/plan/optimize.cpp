#include "plan/optimize.h"

#include <algorithm>

#include "plan/attention/fuse_attention.h"
#include "plan/constants.h"
#include "plan/rewriter.h"

namespace weft::plan {
namespace {

// A pass sees the use counts and the constants that the one before has left. Real models settle in three.
constexpr int kMostPasses = 5;

std::vector<Rule> all_rules() {
  std::vector<Rule> rules;
  for (const std::span<const Rule> family :
       {cast_rules(), layout_rules(), concatenation_rules(), dilation_rules(), transpose_rules(), normalization_rules(),
        activation_rules(), training_rules(), quantization_rules(), product_rules(), resampling_rules(),
        rotation_rules()}) {
    rules.insert(rules.end(), family.begin(), family.end());
  }
  std::stable_sort(rules.begin(), rules.end(), [](const Rule& a, const Rule& b) { return a.root < b.root; });
  return rules;
}

std::vector<Rule> allowed_rules(std::span<const Rule> rules, const PlanOptions& options) {
  std::vector<Rule> allowed(rules.begin(), rules.end());
  std::erase_if(allowed, [&](const Rule& rule) { return !options.allows(rule.name); });
  return allowed;
}

}  // namespace

Graph optimize(Graph graph, const PlanOptions& options, const Backend& host) {
  static const std::vector<Rule> all = all_rules();
  const std::vector<Rule> rules = allowed_rules(all, options);
  // Transposes hide how often a layer's result is read. So they go first, and the other rules then see the graph that
  // the same model would have with its channels last.
  if (has_channels_first_images(graph))
    Rewriter::rewrite(graph, allowed_rules(channels_first_rules(), options), options);
  const auto tidy = [&](FoldSize size) {
    remove_dead_nodes(graph);
    if (options.allows("fold_constants")) fold_constants(graph, host, options, size);
  };
  // Large weights wait for one pass, in which a product may take over their transpose instead of a copy being made.
  tidy(FoldSize::Small);
  for (int pass = 0; pass < kMostPasses; ++pass) {
    const ValueId size = graph.size();
    const bool changed = Rewriter::rewrite(graph, rules, options);
    if (changed || pass == 0 || graph.size() != size) tidy(FoldSize::Any);
    if (!changed) break;
  }
  if (const PrimSet& runs = options.backend.composites; runs.has(Prim::Attention) && options.allows("fuse_attention")) {
    fuse_attention(graph, runs.has(Prim::AttentionGrad));
  }
  return graph;
}

}  // namespace weft::plan
