// How pictures reach a model, in `train` and in `run`.
#include "cli/command.h"
#include "weft/image_io.h"
#include "weft/layers.h"
#include "weft/ops.h"

namespace weft::test {
namespace {

class Pictures : public Command {
 protected:
  /// Bilinear sampling down to 2 by 2 meets only the middle of each quarter, so it sees none of these stripes.
  Pictures() {
    const Tensor stripes = tile(tensor({255, 0, 0, 0, 255}, {1, 5, 1}), {10, 2, 1});
    io::save_image(stripes, dir / "photos/striped/0.png");
    io::save_image(fill({10, 20, 1}, 20), dir / "photos/plain/0.png");
  }

  void save_classifier(const Shape& shape, const std::vector<Layer>& first = {}) const {
    Sequential model{layers::input({.shape = shape})};
    for (const Layer& layer : first) model.add(layer);
    model.add(layers::flatten("seen"));
    model.add(layers::dense({.units = 2, .activation = Activation::Softmax}));
    model.compile({.optimizer = train::sgd({.learning_rate = 0}), .loss = {"categorical_crossentropy"}});
    model.save(dir / "m");
  }

  Tensor output_of(const std::string& arguments) const {
    EXPECT_TRUE(prints("run --out-dir o " + arguments));
    return tensor_in("o/0.npy");
  }
};

TEST_F(Pictures, RunGivesTheLossThatTrainingSaw) {
  const Layer rescaling = layers::rescaling(1.0F / 255);
  const struct {
    Shape shape;
    std::vector<Layer> first;
    std::string options;
  } cases[] = {
      {{2, 2, 1}, {}, ""},
      {{2, 2, 1}, {rescaling}, ""},
      {{2, 2, 1}, {}, "--no-antialias --offset -1"},
      {{10, 3, 1}, {}, "--crop --scale 2/255"},
      {{1, 5, 5}, {}, ""},
      {{-1, -1, 1}, {layers::global_max_pooling2d({})}, "--resize 2x2"},
  };
  for (const auto& row : cases) {
    save_classifier(row.shape, row.first);
    ASSERT_TRUE(prints("train m --images photos --save t --log log.csv " + row.options));
    const std::string log = text_in("log.csv");
    for (const std::string model : {"t", "t/checkpoint"}) {
      const float plain = output_of(model + " -i photos/plain/0.png").data()[0];
      const float striped = output_of(model + " -i photos/striped/0.png").data()[1];
      EXPECT_NEAR(std::stod(log.substr(log.rfind(',') + 1)), -std::log(plain * striped) / 2, 1e-5) << row.options;
    }
  }
}

TEST_F(Pictures, AModelRemembersSamplingUnlessItsRecordSaysOtherwise) {
  save_classifier({2, 2, 1}, {layers::rescaling(1.0F / 255)});
  EXPECT_TRUE(has_values(output_of("m -o seen -i photos/striped/0.png"), {1, 4}, {0.4, 0.4, 0.4, 0.4}));
  io::ModelArtifacts learnt = io::load(dir / "m");
  learnt.user_defined_metadata = Json::parse(R"({"weftData": {"version": 1, "features": [], "classes": ["a", "b"]}})");
  io::save(learnt, dir / "m");
  EXPECT_TRUE(has_values(output_of("m -o seen -i photos/striped/0.png"), {1, 4}, {0, 0, 0, 0}));
  EXPECT_NEAR(output_of("m -o seen -i photos/plain/0.png").data()[0] * 255 * 255, 20, 1e-3);
}

TEST_F(Pictures, AModelThatRescalesGetsWholePixels) {
  const Layer to_unit = layers::rescaling(1.0F / 255);
  const Sequential nested{layers::input({.shape = {2, 2, 1}}), layers::permute({2, 1, 3}), to_unit};
  const struct {
    std::vector<Layer> first;
    std::string options;
    double seen;
  } cases[] = {
      {{}, "", 20.0 / 255},
      {{to_unit}, "", 20.0 / 255},
      {{nested}, "", 20.0 / 255},
      {{layers::rescaling(1 / 127.5F, -1)}, "", 20 / 127.5 - 1},
      {{layers::rescaling(1, -110)}, "", -90},
      {{layers::rescaling(2, -1)}, "", 40.0 / 255 - 1},
      {{layers::rescaling(255)}, "", 20},
      {{layers::activation(Activation::Tanh), to_unit}, "", std::tanh(20.0 / 255) / 255},
      {{to_unit}, "--scale 2", 40.0 / 255},
  };
  for (const auto& row : cases) {
    save_classifier({2, 2, 1}, row.first);
    EXPECT_NEAR(output_of("m -o seen -i photos/plain/0.png " + row.options).data()[0], row.seen, 1e-5);
  }
  save_graph("graph", placeholder("x", "[1, 2, 2, 1]") + R"(,
    {"name": "c", "op": "Const", "attr": {"value": {"tensor": {"dtype": "DT_FLOAT", "tensorShape": {}, "floatVal": [255]}}}},
    {"name": "y", "op": "RealDiv", "input": ["x", "c"]}, {"name": "z", "op": "Sqrt", "input": ["y"]})");
  EXPECT_NEAR(output_of("graph -i photos/plain/0.png").data()[0], std::sqrt(20.0 / 255), 1e-5);
}

}  // namespace
}  // namespace weft::test
