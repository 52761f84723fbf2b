// Times training steps and predictions on the GPU, with the data already there.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <memory>

#include "device_memory.h"
#include "workloads.h"

namespace {

// The median of 7 rounds of 20 steps. Reading the last result waits for all of them.
double step_milliseconds(const bench::Workload& work) {
  constexpr int kSteps = 20;
  const auto run = [&](int steps) {
    const auto start = std::chrono::steady_clock::now();
    weft::Tensor last;
    for (int i = 0; i < steps; ++i) last = work.function(work.inputs)[0];
    if (!std::isfinite(last.data<float>()[0])) throw weft::Error("the result is not finite");
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / steps;
  };
  run(4);
  std::vector<double> rounds(7);
  for (double& round : rounds) round = run(kSteps);
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

void print_profile(const bench::Workload& work) {
  for (const weft::KernelTiming& kernel : weft::profile([&] { return work.function(work.inputs); }).kernels) {
    std::printf("  %8.1f us %6.1f TFLOP/s  %s %s\n", kernel.duration_ms * 1e3, kernel.flops / kernel.duration_ms / 1e9,
                kernel.name.c_str(), kernel.detail.c_str());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, std::function<bench::Workload()>> workloads = {
      {"mlp", bench::mlp},
      {"cnn", bench::cnn},
      {"lstm", [] { return bench::lstm(128); }},
      {"lstm-512", [] { return bench::lstm(512); }},
      {"gpt", bench::gpt},
      {"gpt2-bf16", bench::gpt2},
      {"resnet18-bf16", bench::resnet18},
      {"mobilenet-1", [] { return bench::mobilenet_v2(1); }},
      {"mobilenet-64", [] { return bench::mobilenet_v2(64); }},
      {"inception-1", [] { return bench::inception_v3(1); }},
      {"inception-64", [] { return bench::inception_v3(64); }},
  };
  std::vector<std::string> names;
  for (const auto& [name, make] : workloads) names.push_back(name);
  std::string device = "cuda";
  std::string precision;
  bool profile = false;
  CLI::App app("Prints the median milliseconds of a step of each workload, and the process's peak GPU memory so far.");
  app.add_option("workloads", names)->check(CLI::IsMember(workloads));
  app.add_option("--device", device)->capture_default_str();
  app.add_option("--precision", precision, "By default bf16 where the name says so, and otherwise tf32");
  app.add_flag("--profile", profile, "Also time each kernel alone");
  CLI11_PARSE(app, argc, argv);
  const auto memory = device == "cuda" ? std::make_unique<bench::DeviceMemoryWatch>() : nullptr;
  weft::set_backend(device);
  for (const std::string& name : names) {
    weft::Flags flags = weft::flags();
    flags.precision = weft::parse_precision(!precision.empty() ? precision : name.ends_with("-bf16") ? "bf16" : "tf32");
    weft::set_flags(flags);
    const bench::Workload work = workloads.at(name)();
    weft::evaluate(work.inputs);
    std::printf("%-13s weft     %8.3f ms", name.c_str(), step_milliseconds(work));
    if (memory != nullptr) std::printf(" %7d MiB", static_cast<int>(memory->peak_bytes() >> 20));
    std::printf("\n");
    if (profile) print_profile(work);
    std::fflush(stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft_gpu_bench: %s\n", error.what());
  return 1;
}
