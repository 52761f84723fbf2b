#include <array>
#include <map>

#include "layers/shapes.h"

namespace weft {
namespace {

std::int64_t count_elements(const std::vector<Variable>& variables) {
  std::int64_t count = 0;
  for (const Variable& variable : variables) count += variable.shape().elements();
  return count;
}

void count_classes(const Layer& layer, std::map<std::string, std::int64_t>& counts) {
  for (const Layer& child : layer_impl::children_of(layer)) {
    if (!layer_impl::state_of(child).network) ++counts[child.class_name()];
    count_classes(child, counts);
  }
}

std::string shapes_text(const layer_impl::NodeShapes& node) {
  std::string text;
  for (const TensorType& type : node.outputs) {
    std::vector<std::string> dims;
    for (const std::int64_t dim : type.shape) dims.push_back(dim < 0 ? "null" : std::to_string(dim));
    text += fmt::format("{}[{}]", text.empty() ? "" : " ", layer_impl::join_names(dims, ","));
  }
  return text;
}

using SummaryRow = std::array<std::string, 4>;

std::string table_text(const std::vector<SummaryRow>& rows) {
  std::array<std::size_t, 4> widths{};
  for (const SummaryRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  const std::string rule =
      std::string(widths[0] + widths[1] + widths[2] + 4 + (widths[3] > 0 ? widths[3] + 2 : 0), '-');
  std::string text;
  for (const SummaryRow& row : rows) {
    text += fmt::format("{:<{}}  {:<{}}  {:>{}}{}{}\n", row[0], widths[0], row[1], widths[1], row[2], widths[2],
                        row[3].empty() ? "" : "  ", row[3]);
    if (&row == &rows.front() || &row == &rows.back()) text += rule + "\n";
  }
  return text;
}

}  // namespace

ModelOverview LayersModel::overview() const {
  ModelOverview summary{"layers model", state_->generated_by, count_elements(weights())};
  std::map<std::string, std::int64_t> counts;
  count_classes(state_->layer, counts);
  for (const auto& [class_name, count] : counts) summary.ops.push_back({class_name, count});
  if (std::string failure = layer_impl::trace_failure(layer_impl::network_of(state_->layer)); !failure.empty()) {
    summary.unsupported.push_back(std::move(failure));
  }
  return summary;
}

std::string LayersModel::summary() const {
  const layer_impl::Network& network = layer_impl::network_of(state_->layer);
  const std::vector<layer_impl::NodeShapes> shapes = layer_impl::try_trace_shapes(network);
  std::vector<SummaryRow> rows = {{"Layer (class)", "Output shape", "Parameters", network.sequential ? "" : "Inputs"}};
  std::unordered_set<std::string_view> counted;
  for (std::size_t i = 0; i < network.nodes.size(); ++i) {
    const layer_impl::LayerNode& node = network.nodes[i];
    std::vector<std::string> sources;
    for (const layer_impl::Port& port : node.inputs) sources.push_back(network.nodes[port.node].layer.name());
    const bool first_use = counted.insert(node.layer.name()).second;
    rows.push_back({fmt::format("{} ({})", node.layer.name(), node.layer.class_name()),
                    shapes.empty() ? "?" : shapes_text(shapes[i]),
                    first_use ? std::to_string(count_elements(node.layer.weights())) : "shared",
                    network.sequential ? "" : layer_impl::join_names(sources)});
  }
  const std::int64_t total = count_elements(weights());
  const std::int64_t trained = count_elements(trainable_weights());
  return fmt::format("Model: {}\n{}Total params: {}\nTrainable params: {}\nNon-trainable params: {}\n", name(),
                     table_text(rows), total, trained, total - trained);
}

}  // namespace weft
