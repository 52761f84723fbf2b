// run_openvino THREADS: inference on OpenVINO, by the protocol in ../peer_process.ts.
// It is in C++ because Python would add to OpenVINO's start-up time and memory, which are often the best of the peers.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <openvino/runtime/core.hpp>
#include <string>
#include <vector>

namespace {

constexpr int kReplies = 3;

ov::InferRequest load(ov::Core& core, const std::string& folder, int threads) {
  // The default precision is bf16 on a processor that has it.
  ov::CompiledModel model = core.compile_model(
      folder + "/converted/model.pb", "CPU", ov::hint::inference_precision(ov::element::f32),
      ov::hint::performance_mode(ov::hint::PerformanceMode::LATENCY), ov::inference_num_threads(threads));
  ov::InferRequest request = model.create_infer_request();

  // The values are the end of a .npy file.
  ov::Tensor input = request.get_input_tensor();
  const auto size = static_cast<std::streamsize>(input.get_byte_size());
  std::ifstream file(folder + "/input.npy", std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.seekg(-size, std::ios::end).read(static_cast<char*>(input.data()), size);

  request.infer();
  for (std::size_t i = 0; i < model.outputs().size(); ++i) {
    ov::Tensor output = request.get_tensor("output_" + std::to_string(i) + ":0");
    std::ofstream(std::to_string(i) + ".bin", std::ios::binary)
        .write(static_cast<const char*>(output.data()), static_cast<std::streamsize>(output.get_byte_size()));
  }
  return request;
}

double median_ms(ov::InferRequest& request, double budget_ms) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  for (double spent = 0; times.empty() || spent < budget_ms; spent += times.back()) {
    const Clock::time_point start = Clock::now();
    request.infer();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  ov::Core core;
  ov::InferRequest request;
  for (std::string verb, argument; std::getline(std::cin >> verb >> std::ws, argument);) {
    if (verb == "load") {
      request = load(core, argument, std::stoi(argv[1]));
      dprintf(kReplies, "loaded\n");
    } else {
      dprintf(kReplies, "%f\n", median_ms(request, std::stod(argument)));
    }
  }
}
