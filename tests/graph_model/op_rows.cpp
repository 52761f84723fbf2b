#include "graph_model/op_rows.h"

#include <sstream>

namespace weft::test {
namespace {

/// Whatever stands in for an input, the result is a value or an `Error`.
void expect_odd_inputs_are_safe(const GraphModel& model, const std::string& input,
                                const std::vector<std::string>& outputs) {
  static const Tensors odd = literals("0; -7; nan; 'a'; []; [-1, 99]; [2147483647]; [[true]]; []@0x0x0; [[9, -9]]");
  const KeepSettings keep;
  set_limits({.tensor_bytes = 1 << 20});
  for (const Tensor& value : odd) {
    const auto run = [&] {
      try {
        evaluate(model.execute({{input, value}}, outputs));
      } catch (const Error&) {
        return;
      }
    };
    EXPECT_NO_THROW(run()) << input << " = " << value;
  }
}

std::string text_of(const OpRow& row) {
  std::string text, names;
  std::istringstream inputs(row.inputs);
  for (std::string input; std::getline(inputs >> std::ws, input, ';');) {
    const std::string name = "in" + std::to_string(names.size());
    text.append(name).append(" = ").append(input).append("\n");
    names += name + ",";
  }
  return text + "y = " + row.op + "(" + names + ") " + row.attributes;
}

}  // namespace

void expect_op_rows(std::initializer_list<OpRow> rows, double tolerance) {
  for (const OpRow& row : rows) {
    SCOPED_TRACE(text_of(row));
    std::vector<std::string> outputs(literals(row.expected).size());
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = "y:" + std::to_string(i);
    const GraphModel model = graph_of(text_of(row));
    EXPECT_NO_THROW(EXPECT_TRUE(are(model.execute({{"in0", literal(row.inputs)}}, outputs), row.expected, tolerance)));
    EXPECT_EQ(model.overview().unsupported, std::vector<std::string>());
    for (const NamedTensor& input : model.weights()) expect_odd_inputs_are_safe(model, input.name, outputs);
  }
}

void expect_op_errors(std::initializer_list<OpRow> rows) {
  for (const OpRow& row : rows) {
    SCOPED_TRACE(text_of(row));
    const GraphModel model = graph_of(text_of(row));
    for (const NamedTensors& inputs : {NamedTensors(), model.weights()}) {
      EXPECT_TRUE(throws([&] { evaluate(model.execute(inputs, {"y"})); }, row.expected));
    }
  }
}

}  // namespace weft::test
