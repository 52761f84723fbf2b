#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/autodiff.h"
#include "weft/json.h"
#include "weft/named_tensor.h"

namespace weft::train {

/// Changes the learning rate as training goes on. The default keeps it constant.
struct Schedule {
  /// From the optimizer's own learning rate and the number of steps so far, both float32 scalars, the rate to use.
  std::function<Tensor(const Tensor& rate, const Tensor& step)> function = {};
  /// What is saved with the optimizer. A schedule without it is left out.
  Json config = {};
};

struct DecayOptions {
  std::int64_t steps = 0;
  float rate = 0;
  /// Decays once every `steps`, not smoothly.
  bool staircase = false;
};

struct CosineDecayOptions {
  std::int64_t steps = 0;
  /// The final rate, as a fraction of the first.
  float alpha = 0;
  /// Steps before the decay, in which the rate climbs to the optimizer's from `warmup_start` times that.
  std::int64_t warmup_steps = 0;
  float warmup_start = 0;
};

struct PolynomialDecayOptions {
  std::int64_t steps = 0;
  float end_rate = 1e-4f;
  float power = 1;
};

/// learning_rate * rate ^ (step / steps).
Schedule exponential_decay(const DecayOptions& options);
/// learning_rate / (1 + rate * step / steps).
Schedule inverse_time_decay(const DecayOptions& options);
Schedule cosine_decay(const CosineDecayOptions& options);
Schedule polynomial_decay(const PolynomialDecayOptions& options);
/// `rates[i]` up to and including step `boundaries[i]`, and the last rate after them all.
Schedule piecewise_constant(const std::vector<std::int64_t>& boundaries, const std::vector<float>& rates);

/// Limits on the gradients, applied in this order. 0 is no limit.
struct Clip {
  /// On each element's magnitude.
  float value = 0;
  /// On each gradient's Euclidean norm.
  float norm = 0;
  /// On the norm of all gradients together.
  float global_norm = 0;
};

std::vector<VariableGrad> clip_gradients(std::vector<VariableGrad> grads, const Clip& clip);

/// Updates variables from their gradients. Copies share their state. All of that state lives in variables, so a step
/// that is traced by `compile` follows the step count, `set_learning_rate` and `set_weights`.
class Optimizer {
 public:
  class State;

  /// No optimizer.
  Optimizer() = default;
  /// One with its defaults: "sgd", "adam", "rmsprop", or any other that docs/training.md lists.
  Optimizer(std::string_view name);
  Optimizer(const char* name) : Optimizer(std::string_view(name)) {}
  /// Reads `{"class_name": ..., "config": ...}` as TF.js, Keras 2 or Keras 3 writes it.
  static Optimizer from_json(const Json& json);

  bool defined() const { return state_ != nullptr; }

  /// Takes one step down the gradient of `loss`, and returns its value from before the step. See `variable_grads`.
  Tensor minimize(const std::function<Tensor()>& loss, const std::vector<Variable>& variables = {}) const;
  /// A variable whose gradient is undefined stays as it is.
  void apply_gradients(const std::vector<VariableGrad>& grads) const;

  /// The number of steps so far.
  std::int64_t iterations() const;
  /// The rate before any schedule.
  float learning_rate() const;
  void set_learning_rate(float rate) const;

  /// The step count and then the running averages, under TF.js's names and in its order.
  NamedTensors weights() const;
  /// Restores what `weights` gave. Each variable takes its state, by name or else by position, at its next step.
  void set_weights(const NamedTensors& weights) const;
  /// The settings, in TF.js's form.
  Json to_json() const;

 private:
  explicit Optimizer(std::shared_ptr<State> state) : state_(std::move(state)) {}
  State& state() const;

  std::shared_ptr<State> state_;
};

struct SgdOptions {
  float learning_rate = 0.01f;
  Schedule schedule = {};
  Clip clip = {};
};

struct MomentumOptions {
  float learning_rate = 0.01f;
  float momentum = 0.9f;
  bool nesterov = false;
  Schedule schedule = {};
  Clip clip = {};
};

struct AdagradOptions {
  float learning_rate = 0.01f;
  float initial_accumulator_value = 0.1f;
  float epsilon = 1e-7f;
  Schedule schedule = {};
  Clip clip = {};
};

struct AdadeltaOptions {
  float learning_rate = 1;
  float rho = 0.95f;
  float epsilon = 1e-7f;
  Schedule schedule = {};
  Clip clip = {};
};

struct RmsPropOptions {
  float learning_rate = 0.001f;
  float decay = 0.9f;
  float momentum = 0;
  float epsilon = 1e-7f;
  bool centered = false;
  Schedule schedule = {};
  Clip clip = {};
};

struct AdamOptions {
  float learning_rate = 0.001f;
  float beta1 = 0.9f;
  float beta2 = 0.999f;
  float epsilon = 1e-7f;
  bool amsgrad = false;
  Schedule schedule = {};
  Clip clip = {};
};

struct AdamWOptions {
  float learning_rate = 0.001f;
  /// Each step also shrinks the variable by this times the learning rate.
  float weight_decay = 0.004f;
  float beta1 = 0.9f;
  float beta2 = 0.999f;
  float epsilon = 1e-7f;
  bool amsgrad = false;
  Schedule schedule = {};
  Clip clip = {};
};

struct AdamaxOptions {
  float learning_rate = 0.002f;
  float beta1 = 0.9f;
  float beta2 = 0.999f;
  float epsilon = 1e-7f;
  /// The rate is divided by 1 + decay * step.
  float decay = 0;
  Schedule schedule = {};
  Clip clip = {};
};

Optimizer sgd(const SgdOptions& options = {});
Optimizer momentum(const MomentumOptions& options = {});
Optimizer adagrad(const AdagradOptions& options = {});
Optimizer adadelta(const AdadeltaOptions& options = {});
Optimizer rmsprop(const RmsPropOptions& options = {});
Optimizer adam(const AdamOptions& options = {});
Optimizer adamw(const AdamWOptions& options = {});
Optimizer adamax(const AdamaxOptions& options = {});

}  // namespace weft::train
