#include "cli/parser/option_groups.h"

namespace weft::cli {
namespace {

void add_picture_options(CLI::App& app, PictureFlags& options) {
  const char* group = "Pictures";
  app.add_option("--resize", options.resize, "The size to resize to; by default the one that the model takes")
      ->type_name("WIDTHxHEIGHT")
      ->group(group);
  app.add_flag("--crop", options.crop, "Keep the proportions, and cut off what does not fit")->group(group);
  app.add_flag("--no-antialias", options.no_antialias, "Shrink by bilinear sampling, as Keras's loader does")
      ->group(group);
  app.add_option("--scale", options.scale,
                 "Multiplies pixels of 0 to 255; 1/255, or 1 for integers and if the model rescales")
      ->type_name("NUMBER")
      ->group(group);
  app.add_option("--offset", options.offset, "Added after scaling: --scale 2/255 --offset -1 gives -1 to 1")
      ->type_name("NUMBER")
      ->group(group);
}

void add_table_options(CLI::App& app, TableFlags& table, CLI::Option* file) {
  CLI::Option* feature = add_repeated(app, "--feature", table.features, "COLUMN",
                                      "An input; by default those that the model learnt from, or else all");
  for (CLI::Option* option : {
           feature,
           add_repeated(app, "--ignore", table.ignored, "COLUMN", "Not an input, such as an ID")->excludes(feature),
           app.add_flag("--no-header", table.no_header, "The first row is data, and the columns are 0, 1 and so on"),
           app.add_option("--delimiter", table.delimiter, "One of , ; | and tab; found from the file by default")
               ->type_name("CHARACTER")
               ->check(CLI::IsMember({",", ";", "|", "tab"})),
           app.add_option("--decimal-mark", table.decimal_mark, "A point or a comma; found from the file by default")
               ->type_name("CHARACTER")
               ->check(CLI::IsMember({".", ","})),
           app.add_option("--missing-value", table.missing_value, "Stands in for empty cells")->type_name("NUMBER"),
       }) {
    option->needs(file)->group(kTableGroup);
  }
}

CLI::Option* add_csv_options(CLI::App& app, DataSources& data) {
  CLI::Option* csv =
      app.add_option("--csv", data.csv, "A table with one example in each row")->type_name("FILE")->group(kTableGroup);
  add_repeated(app, "--label", data.labels, "COLUMN", "What to predict: numbers, or names of classes")
      ->needs(csv)
      ->group(kTableGroup);
  add_table_options(app, data.table, csv);
  return csv;
}

}  // namespace

CLI::Validator above_zero() {
  return {[](const std::string& text) {
            return std::strtod(text.c_str(), nullptr) > 0 ? "" : "expected a number above 0, got '" + text + "'";
          },
          ""};
}

CLI::Option* add_repeated(CLI::App& app, const char* name, std::vector<std::string>& values, const char* type,
                          const char* help) {
  return app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void add_engine_options(CLI::App& app, EngineOptions& options) {
  const char* group = "Engine";
  app.add_option("--threads", options.threads, "Threads to compute on; all allowed cores by default")
      ->type_name("N")
      ->check(above_zero())
      ->group(group);
  app.add_option("--device", options.device, "A name from `weft devices`")->type_name("NAME")->group(group);
  app.add_option("--precision", options.precision, "The arithmetic of products and convolutions")
      ->type_name("float32|tf32|bf16")
      ->check(CLI::IsMember({"float32", "tf32", "bf16"}))
      ->group(group);
}

void add_model_options(CLI::App& app, ModelOptions& options, const char* name, bool required) {
  app.add_option(name, options.url, "A model file, its folder, an http(s):// URL or store://NAME")
      ->type_name("")
      ->required(required);
  const char* group = "Loading";
  app.add_option("--signature", options.signature, "For a SavedModel: which one to use (serving_default)")
      ->type_name("NAME")
      ->group(group);
  app.add_option("--weights", options.weights, "For a layers model: a .weights.h5 file, or a saved model")
      ->type_name("FILE")
      ->group(group);
  add_repeated(app, "--header", options.headers, "'NAME: VALUE'", "An HTTP header for the model's host")->group(group);
  app.add_option("--timeout", options.timeout_seconds, "Give up on a server that is silent for this long (30)")
      ->type_name("SECONDS")
      ->check(above_zero())
      ->group(group);
  app.add_flag("--allow-outside-shards", options.allow_outside_shards,
               "Let the model name weight files outside its folder or on another host")
      ->group(group);
}

CLI::Option* add_call_options(CLI::App& app, CallArguments& call) {
  CLI::Option* input = add_repeated(app, "-i,--input", call.inputs, "[NAME=]FILE",
                                    "A .npy, .json or .csv file or a picture, for a signature key, node or layer");
  add_repeated(app, "-o,--output", call.outputs, "NAME", "What to compute; the model's own outputs by default");
  add_picture_options(app, call.picture);
  add_table_options(app, call.table, input);
  return input;
}

void add_call_or_shape_options(CLI::App& app, CallArguments& call) {
  CLI::Option* input = add_call_options(app, call);
  add_repeated(app, "--shape", call.shapes, "[NAME=]SIZES",
               "Without --input, inputs are made up; this gives sizes that the model leaves open, as in 1,224,224,3")
      ->excludes(input);
}

CLI::Option* add_tensor_files(CLI::App& app, std::vector<std::string>& x, std::vector<std::string>& y,
                              const std::string& prefix, const char* group) {
  CLI::Option* features = app.add_option(prefix + "x", x, "A .npy or .json file for each input of the model");
  CLI::Option* targets = app.add_option(prefix + "y", y, "One for each output");
  targets->type_name("FILE")->group(group)->needs(features);
  return features->type_name("FILE")->group(group)->needs(targets);
}

void add_loss_options(CLI::App& app, ObjectiveOptions& options, std::int64_t& batch_size, const char* group) {
  app.add_option("--batch-size", batch_size, "Samples in each step (32)")
      ->type_name("N")
      ->check(above_zero())
      ->group(group);
  CLI::Option* loss = add_repeated(app, "--loss", options.losses, "NAME",
                                   "Such as categorical_crossentropy; one for all outputs, or one for each")
                          ->group(group);
  app.add_flag("--from-logits", options.from_logits, "The model gives logits, not probabilities")
      ->needs(loss)
      ->group(group);
  add_repeated(app, "--metric,--metrics", options.metrics, "NAME", "Such as accuracy")->delimiter(',')->group(group);
}

void add_objective_options(CLI::App& app, ObjectiveOptions& options, std::int64_t& batch_size) {
  const char* group = "Training";
  add_loss_options(app, options, batch_size, group);
  app.add_option("--optimizer", options.optimizer, "Such as adam, adamw, sgd, momentum, rmsprop, adagrad, lion or muon")
      ->type_name("NAME")
      ->group(group);
  app.add_option("--learning-rate,--lr", options.learning_rate, "Replaces the optimizer's own")
      ->type_name("RATE")
      ->check(above_zero())
      ->group(group);
}

void add_data_options(CLI::App& app, DataSources& data) {
  CLI::Option* x = add_tensor_files(app, data.x, data.y, "--", "Tensor data");
  CLI::Option* csv = add_csv_options(app, data)->excludes(x);
  app.add_option("--images", data.images, "A folder with a folder of pictures for each class")
      ->type_name("DIR")
      ->excludes(x, csv)
      ->group("Pictures");
  add_picture_options(app, data.picture);
}

}  // namespace weft::cli
