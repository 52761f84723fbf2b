#include "cli/train/starting_point.h"

#include <algorithm>

#include "cli/console.h"
#include "weft/layers/weights.h"

namespace weft::cli {
namespace {

bool is_all_zeros(const Variable& weight) {
  const Tensor values = weight.value();
  return std::all_of(values.data().begin(), values.data().end(), [](float value) { return value == 0; });
}

/// The first factor of each low-rank update of which both are zeros, so that neither gets a gradient.
std::vector<Variable> idle_factors(const LayersModel& model) {
  const std::vector<Variable> weights = model.trainable_weights();
  std::vector<Variable> idle;
  for (std::size_t i = 0; i + 1 < weights.size(); ++i) {
    const std::string name = weights[i].name();
    const bool is_first = name.ends_with("/lora_kernel_a") || name.ends_with("/lora_embeddings_a");
    if (is_first && is_all_zeros(weights[i]) && is_all_zeros(weights[i + 1])) idle.push_back(weights[i]);
  }
  return idle;
}

}  // namespace

std::string describe_start(const LayersModel& model, const TrainCommand& command) {
  if (command.resume) return "";
  if (const std::vector<Variable> idle = idle_factors(model); !idle.empty()) {
    warn(
        fmt::format("{}: both factors are zeros in {}, as when Keras loads it, so they get no gradient. Add "
                    "--init-lora to train them",
                    command.model.url, counted(std::ssize(idle), "LoRA update")));
  }
  if (model.skipped_optimizer_state() && command.objective.optimizer.empty()) {
    warn(
        fmt::format("{}: the optimizer starts afresh, as in Keras, since its saved state does not fit the trainable "
                    "weights. Layers may have been frozen or unfrozen since it was trained",
                    command.model.url));
  }
  const std::int64_t steps = model.compile_options().optimizer.iterations();
  return steps > 0 ? fmt::format("The optimizer goes on from its saved state, after {}", counted(steps, "step")) : "";
}

void warn_of_other_classes(const std::vector<std::string>& learnt, const std::vector<std::string>& classes) {
  if (learnt.empty() || classes.empty() || learnt == classes) return;
  warn(fmt::format("the model has learnt the classes {}, and its outputs now stand for {}", brief_list(learnt),
                   brief_list(classes)));
}

void initialize_lora(const LayersModel& model, const std::string& url) {
  const std::vector<Variable> idle = idle_factors(model);
  if (idle.empty()) fail_usage("--init-lora: {} has no trainable LoRA update whose factors are zeros", url);
  for (const Variable& factor : idle) factor.assign(Initializer("he_uniform")(factor.shape()));
  // The optimizer's state belongs to the factors that were just replaced, so it starts afresh.
  train::CompileOptions options = model.compile_options();
  options.optimizer = train::Optimizer::from_json(options.optimizer.to_json());
  model.compile(options);
}

}  // namespace weft::cli
