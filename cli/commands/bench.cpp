#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/model/files.h"
#include "cli/run/inputs.h"
#include "cli/run/kernel_profile.h"
#include "cli/stopwatch.h"
#include "cli/train/setup.h"
#include "io/atomic_file.h"
#include "platform/machine.h"
#include "weft/distributed.h"
#include "weft/engine.h"
#include "weft/ops/shape.h"

namespace weft::cli {
namespace {

struct Workload {
  double load_ms = 0;
  std::function<Tensors()> step;
};

/// A run is over when its results can be read, which on a GPU takes a copy.
void read_back(const Tensors& tensors) {
  evaluate(tensors);
  for (const Tensor& tensor : tensors) {
    if (tensor.dtype() == DType::Float32) tensor.data<float>();
    if (tensor.dtype() == DType::Int32) tensor.data<std::int32_t>();
    if (tensor.dtype() == DType::Bool) tensor.data<bool>();
    if (tensor.dtype() == DType::Complex64) tensor.data<std::complex<float>>();
  }
}

Workload inference_workload(const BenchCommand& command) {
  const Stopwatch loading;
  const auto model = open_model(command.model);
  const double load_ms = loading.ms();
  const NamedTensors inputs = read_or_generate_inputs(*model, command.call);
  for (const NamedTensor& input : inputs) evaluate({input.value});
  return {load_ms, [model, inputs, outputs = command.call.outputs] { return model->execute(inputs, outputs); }};
}

/// Steps through the whole batches of the data, again and again.
Workload training_workload(const BenchCommand& command) {
  const Stopwatch loading;
  const LayersModel model = load_for_training(command.model, command.objective);
  const double load_ms = loading.ms();
  const auto in_batches = [&](const Tensors& tensors) {
    const std::int64_t size = command.batch_size;
    const std::int64_t samples = tensors.at(0).dim(0);
    if (samples < size) fail_data("the data has {} samples, which is less than a batch of {}", samples, size);
    std::vector<Tensors> batches(samples / size);
    for (std::size_t i = 0; i < batches.size(); ++i) {
      for (const Tensor& tensor : tensors) batches[i].push_back(slice_axis(tensor, 0, i * size, size));
      evaluate(batches[i]);
    }
    return batches;
  };
  const Tensors x = read_features(model, command.x, "--x");
  const Tensors y = read_targets(model, command.y, "--y");
  if (x.at(0).dim(0) != y.at(0).dim(0)) fail_data("--x has {} samples, but --y has {}", x[0].dim(0), y[0].dim(0));
  return {load_ms, [model, x = in_batches(x), y = in_batches(y), next = std::size_t{0}]() mutable {
            model.train_on_batch(x[next], y[next]);
            next = (next + 1) % x.size();
            return Tensors();
          }};
}

/// The times of at least `runs` steps that together take at least `seconds`, sorted.
std::vector<double> time_steps(const Workload& workload, int runs, double seconds) {
  std::vector<double> times;
  for (const Stopwatch all; std::ssize(times) < runs || all.ms() < 1000 * seconds;) {
    const Stopwatch one;
    read_back(workload.step());
    times.push_back(one.ms());
  }
  std::sort(times.begin(), times.end());
  return times;
}

void print_measurements(const Json& result) {
  const auto ms = [&](std::string_view key) { return fmt::format("{:.3f} ms", result.get_number(key)); };
  print_table({{"device", fmt::format("{}, {}, threads: {}", result.get_string("device"),
                                      result.get_string("precision"), result.get_int("threads"))},
               {"load", ms("load_ms")},
               {"first result", ms("first_ms")},
               {"median", fmt::format("{} over {} runs (fastest {}, 90% within {})", ms("median_ms"),
                                      result.get_int("runs"), ms("min_ms"), ms("p90_ms"))},
               {"peak memory", fmt::format("{} resident, {} in tensors", size_text(result.get_int("peak_memory_bytes")),
                                           size_text(result.get_int("peak_tensor_bytes")))}},
              "ll", "");
  if (result.contains("kernels")) print_kernels(result["kernels"]);
}

}  // namespace

void BenchCommand::operator()() const {
  constexpr int kWarmUpRuns = 3;
  constexpr int kFewestRuns = 5;
  if (train && runs == 0 && distributed::size() > 1) fail_usage("under mpirun, give --runs, so that all ranks agree");
  std::vector<std::string> inputs = input_files(call);
  inputs.insert(inputs.end(), {model.url, model.weights});
  for (const auto* files : {&x, &y}) inputs.insert(inputs.end(), files->begin(), files->end());
  refuse_to_replace(inputs, trace, "--trace");
  const Workload workload = train ? training_workload(*this) : inference_workload(*this);
  const double first_ms = time_steps(workload, 1, 0)[0];
  time_steps(workload, kWarmUpRuns, runs > 0 ? 0 : seconds / 5);
  const std::vector<double> times =
      runs > 0 ? time_steps(workload, runs, 0) : time_steps(workload, kFewestRuns, seconds);

  const std::size_t count = times.size();
  Json result = Json::object({{"device", backend()},
                              {"precision", to_string(flags().precision)},
                              {"threads", thread_count()},
                              {"load_ms", workload.load_ms},
                              {"first_ms", first_ms},
                              {"median_ms", (times[(count - 1) / 2] + times[count / 2]) / 2},
                              {"min_ms", times[0]},
                              {"p90_ms", times[count * 9 / 10]},
                              {"runs", count},
                              {"peak_memory_bytes", platform::peak_resident_bytes()},
                              {"peak_tensor_bytes", memory().peak_bytes}});
  if (train) result.set("batch_size", batch_size);
  const auto whole_step = [&] {
    Tensors results = workload.step();
    read_back(results);
    return results;
  };
  if (profile) result.set("kernels", profile_kernels(whole_step));
  const std::string events = trace.empty() ? "" : weft::profile(whole_step).chrome_trace();
  if (distributed::rank() != 0) return;
  if (!trace.empty()) io::write_bytes(trace, events);
  if (json) return print_line("{}", result.dump());
  print_measurements(result);
}

}  // namespace weft::cli
