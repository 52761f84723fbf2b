// Trains a character-level transformer on a text, and then writes more like it. WEFT_BACKEND=cuda puts it on the GPU.
//
//     gpt TEXT_FILE [STEPS]
#include <iostream>
#include <random>
#include <set>
#include <string>

#include "transformer.h"

namespace {

constexpr std::int64_t kContext = 64;
constexpr std::int64_t kBatch = 16;

/// Stretches of the text, each one character longer than the context.
weft::Tensor draw_batch(const std::vector<std::int32_t>& codes, std::mt19937& random) {
  std::vector<std::int32_t> batch;
  for (std::int64_t row = 0; row < kBatch; ++row) {
    const auto first =
        codes.begin() + std::uniform_int_distribution<std::int64_t>(0, std::ssize(codes) - kContext - 1)(random);
    batch.insert(batch.end(), first, first + kContext + 1);
  }
  return weft::tensor(batch, {kBatch, kContext + 1});
}

std::string write_on(const example::Transformer& model, std::vector<std::int32_t> window, const std::string& alphabet) {
  constexpr float kTemperature = 0.6F;
  const auto next = weft::compile([&](const weft::Tensor& tokens) {
    return weft::multinomial(weft::slice_axis(model(tokens), 0, kContext - 1) / kTemperature, 1);
  });
  std::string text;
  while (text.size() < 400) {
    window.push_back(next(weft::tensor(window, {1, kContext})).item<std::int32_t>());
    window.erase(window.begin());
    text += alphabet[window.back()];
  }
  return text;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::cerr << "usage: gpt TEXT_FILE [STEPS]\n";
    return 2;
  }
  const std::string text = weft::io::read_bytes(argv[1]);
  if (std::ssize(text) <= kContext)
    throw weft::Error("the text must be longer than " + std::to_string(kContext) + " bytes");
  const std::set<char> letters(text.begin(), text.end());
  const std::string alphabet(letters.begin(), letters.end());
  std::vector<std::int32_t> codes;
  for (const char letter : text) codes.push_back(static_cast<std::int32_t>(alphabet.find(letter)));

  weft::set_seed(1);
  const example::Transformer model(
      {.vocabulary = std::ssize(alphabet), .width = 128, .heads = 4, .layers = 3, .context = kContext});
  const weft::train::Optimizer adam = weft::train::adam({.learning_rate = 2e-3F, .clip = {.global_norm = 1}});
  const auto step = weft::compile([&](const weft::Tensor& batch) {
    return adam.minimize([&] {
      return example::cross_entropy(weft::slice_axis(batch, 1, 1), model(weft::slice_axis(batch, 1, 0, kContext)));
    });
  });
  std::mt19937 random(1);
  const std::int64_t steps = argc > 2 ? std::stoll(argv[2]) : 1500;
  for (std::int64_t done = 1; done <= steps; ++done) {
    const weft::Tensor loss = step(draw_batch(codes, random));
    if (done % 100 == 0 || done == steps) std::cerr << "step " << done << ": loss " << loss.item<float>() << '\n';
  }
  std::cout << text.substr(0, kContext) << write_on(model, {codes.begin(), codes.begin() + kContext}, alphabet) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "gpt: " << error.what() << '\n';
  return 1;
}
