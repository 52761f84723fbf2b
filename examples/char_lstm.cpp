// Learns a text one byte at a time with an LSTM, and then writes more like it.
//
//     char_lstm TEXT_FILE [EPOCHS]
#include <iostream>
#include <set>
#include <string>

#include "weft/weft.h"

namespace {

constexpr std::int64_t kWindow = 48;

/// Gives, at each step, the logits of the next character.
weft::Sequential make_model(std::int64_t alphabet_size) {
  namespace layers = weft::layers;
  return {
      layers::input({.shape = {kWindow}, .dtype = weft::DType::Int32}),
      layers::embedding({.input_dim = alphabet_size, .output_dim = 32}),
      layers::lstm({.units = 128,
                    .recurrent_activation = weft::Activation::Sigmoid,
                    .unit_forget_bias = true,
                    .return_sequences = true}),
      layers::dense({.units = alphabet_size}),
  };
}

std::string write_on(const weft::LayersModel& model, std::vector<std::int32_t> window, const std::string& alphabet) {
  constexpr float kTemperature = 0.7F;
  std::string text;
  while (text.size() < 400) {
    const weft::Tensor logits = weft::slice_axis(model.predict(weft::tensor(window, {1, kWindow})), 1, kWindow - 1);
    const auto next = weft::multinomial(weft::flatten(logits) / kTemperature, 1).item<std::int32_t>();
    text += alphabet[next];
    window.erase(window.begin());
    window.push_back(next);
  }
  return text;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::cerr << "usage: char_lstm TEXT_FILE [EPOCHS]\n";
    return 2;
  }
  const std::string text = weft::io::read_bytes(argv[1]);
  const std::int64_t windows = (std::ssize(text) - 1) / kWindow;
  if (windows < 1) throw weft::Error("the text must be longer than " + std::to_string(kWindow) + " bytes");
  const std::set<char> letters(text.begin(), text.end());
  const std::string alphabet(letters.begin(), letters.end());
  std::vector<std::int32_t> codes;
  for (const char letter : text) codes.push_back(static_cast<std::int32_t>(alphabet.find(letter)));

  // The target of each window is the same window, one character further on.
  const weft::Tensor all = weft::tensor(codes);
  const weft::Tensor inputs = weft::reshape(weft::slice_axis(all, 0, 0, windows * kWindow), {windows, kWindow});
  const weft::Tensor targets = weft::reshape(weft::slice_axis(all, 0, 1, windows * kWindow), {windows, kWindow});

  weft::set_seed(1);
  const weft::Sequential model = make_model(std::ssize(alphabet));
  model.compile({.optimizer = weft::train::adam({.learning_rate = 0.01F, .clip = {.global_norm = 1}}),
                 .loss = {{"sparse_categorical_crossentropy", {.from_logits = true}}},
                 .metrics = {"accuracy"}});
  model.fit(inputs, targets,
            {.epochs = argc > 2 ? std::stoll(argv[2]) : 20, .callbacks = {weft::train::progress_bar(std::cerr)}});

  const std::int64_t prompt = windows / 2 * kWindow;
  std::cout << text.substr(prompt, kWindow)
            << write_on(model, {codes.begin() + prompt, codes.begin() + prompt + kWindow}, alphabet) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "char_lstm: " << error.what() << '\n';
  return 1;
}
