// Saves a model that sums three numbers, loads it again, and prints its answer for 1, 2 and 3.
#include <iostream>

#include "weft/weft.h"

int main() {
  const weft::Sequential model{weft::layers::input({.shape = {3}}),
                               weft::layers::dense({.units = 1, .use_bias = false})};
  model.set_weights({weft::ones({3, 1})});
  model.save("model");
  std::cout << weft::load_model("model")->predict({weft::tensor({1.F, 2.F, 3.F}, {1, 3})})[0].item() << '\n';
}
