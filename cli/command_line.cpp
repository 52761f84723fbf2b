#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/commands.h"
#include "cli/console.h"

namespace weft::cli {
namespace {

/// Leaves out which options need or exclude each other. The errors say that when it matters.
class ShortHelp : public CLI::Formatter {
 public:
  ShortHelp() { column_width(34); }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string type = option->get_type_name();
    if (option->get_expected_max() == 0 || type.empty()) return "";
    return " " + type.substr(0, type.find(":{")) + (option->get_expected_max() > 1 ? " ..." : "");
  }
};

/// CLI11's own check prints the whole range of a double.
CLI::Validator above_zero() {
  return {[](const std::string& text) {
            return std::strtod(text.c_str(), nullptr) > 0 ? "" : "expected a number above 0, got '" + text + "'";
          },
          ""};
}

/// An option that takes one value each time, so that it never swallows MODEL.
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

void add_model_options(CLI::App& app, ModelOptions& options, const char* name = "MODEL", bool required = true) {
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

void add_picture_options(CLI::App& app, PictureOptions& options) {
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

constexpr const char* kTableGroup = "CSV data";

void add_table_options(CLI::App& app, TableOptions& table, CLI::Option* file) {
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

/// Gives --x, which needs --y.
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

CLI::Option* add_csv_options(CLI::App& app, DataSources& data) {
  CLI::Option* csv =
      app.add_option("--csv", data.csv, "A table with one example in each row")->type_name("FILE")->group(kTableGroup);
  add_repeated(app, "--label", data.labels, "COLUMN", "What to predict: numbers, or names of classes")
      ->needs(csv)
      ->group(kTableGroup);
  add_table_options(app, data.table, csv);
  return csv;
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

void add_validation_options(CLI::App& app, DataSources& data) {
  const char* group = "Validation";
  CLI::Option* split = app.add_option("--validation-split", data.validation_split, "Hold out this part of the data")
                           ->type_name("FRACTION")
                           ->check(CLI::Range(0.0, 0.99).description(""))
                           ->group(group);
  add_tensor_files(app, data.validation_x, data.validation_y, "--val-", group)->needs("--x")->excludes(split);
  app.add_option("--val-csv", data.validation_csv, "A second table")
      ->type_name("FILE")
      ->needs("--csv")
      ->excludes(split)
      ->group(group);
  app.add_option("--val-images", data.validation_images, "A second folder")
      ->type_name("DIR")
      ->needs("--images")
      ->excludes(split)
      ->group(group);
}

void add_adaptation_options(CLI::App& app, TrainCommand& command) {
  CLI::Option* csv = app.get_option("--csv")->needs("--label");
  add_repeated(app, "--categorical", command.data.table.categorical, "COLUMN", "Its numbers or text are categories")
      ->needs(csv)
      ->group(kTableGroup);
  const auto add_scaling = [&](const char* name, bool scales, const char* help) {
    return app
        .add_flag_callback(
            name, [&command, scales] { command.normalize = scales; }, help)
        ->needs(csv)
        ->group(kTableGroup);
  };
  add_scaling("--normalize", true, "Scale the numbers, even for a model that comes with weights");
  add_scaling("--no-normalize", false, "Leave them as they are")->excludes("--normalize");
  app.add_flag("--new-head", command.new_head, "Freeze the model, and train a new classifier on its features")
      ->needs("--images")
      ->group("Pictures");
  app.add_flag("--init-lora", command.init_lora, "Give LoRA factors that were loaded as zeros a random start")
      ->excludes("--new-head")
      ->group("Training");
  app.add_option("--base-output", command.base_output, "The layer or node that gives those; found by default")
      ->type_name("NAME")
      ->needs("--new-head")
      ->group("Pictures");
}

void declare(CLI::App& app, RunCommand& command) {
  add_model_options(app, command.model);
  add_call_options(app, command.call);
  app.add_option("--out-dir", command.out_dir, "Write output i to DIR/<i>.npy, or DIR/<i>.json for strings")
      ->type_name("DIR");
  app.add_option("--predictions", command.predictions, "Write a row for each sample as CSV; - is stdout")
      ->type_name("FILE");
  app.add_flag("-q,--quiet", command.quiet, "Show no progress");
  app.add_option("--top", command.top, "List the K highest classes")->type_name("K")->check(above_zero());
  app.add_option("--labels", command.labels, "The names of the classes: one on each line, or JSON")->type_name("FILE");
  app.add_option("--image", command.image, "Save the first image-shaped output")->type_name("FILE.png");
  app.add_flag("--show", command.show, "Draw that output in the terminal");
  app.add_option("--image-range", command.image_range, "The values that become black and white; found by default")
      ->type_name("LOW,HIGH")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.footer(R"(Examples:
  weft run model.json --input x.npy --out-dir out
  weft run mobilenet --input cat.jpg --top 5 --labels labels.txt
  weft run trained --input rows.csv --predictions predicted.csv
  weft run trained --input folder_of_pictures --predictions predicted.csv
  weft run segmenter --input image=me.png --output mask --image mask.png)");
}

void declare(CLI::App& app, InspectCommand& command) {
  add_model_options(app, command.model);
  CLI::Option* plan = app.add_flag("--plan{text}", command.plan, "Show the fused plan; --plan=dot writes Graphviz")
                          ->check(CLI::IsMember({"text", "dot", "graphviz"}));
  app.add_flag("--json", command.json, "Print JSON")->excludes(plan);
  add_call_or_shape_options(app, command.call);
  app.footer(R"(Examples:
  weft inspect model.json
  weft inspect model.json --plan=dot --shape 1,224,224,3 | dot -Tsvg > plan.svg)");
}

void declare(CLI::App& app, BenchCommand& command) {
  add_model_options(app, command.model);
  add_call_or_shape_options(app, command.call);
  CLI::Option* seconds = app.add_option("--seconds", command.seconds, "How long to repeat for, after warming up (1)")
                             ->type_name("S")
                             ->check(above_zero());
  app.add_option("--runs", command.runs, "Repeat this many times instead")
      ->type_name("N")
      ->check(above_zero())
      ->excludes(seconds);
  app.add_flag("--json", command.json, "Print one line of JSON");
  app.add_flag("--profile", command.profile, "Also give each kernel's time and GFLOP/s");
  app.add_option("--trace", command.trace, "Save one run for Perfetto or chrome://tracing")->type_name("FILE.json");
  CLI::Option* train = app.add_flag("--train", command.train, "Time a step of training instead")->group("Training");
  train->needs(add_tensor_files(app, command.x, command.y, "--", "Training")->needs(train));
  add_objective_options(app, command.objective, command.batch_size);
  app.footer(R"(Examples:
  weft bench model.json --threads 1 --profile
  weft bench model.json --train --x x.npy --y y.npy --batch-size 64 --json)");
}

void declare(CLI::App& app, TrainCommand& command) {
  add_model_options(app, command.model, "MODEL", false);
  add_data_options(app, command.data);
  add_validation_options(app, command.data);
  add_adaptation_options(app, command);

  const char* group = "Training";
  app.add_option("--epochs", command.epochs, "Passes over the data (1; with no MODEL or a new head, as many as help)")
      ->type_name("N")
      ->check(above_zero())
      ->group(group);
  add_objective_options(app, command.objective, command.batch_size);
  add_repeated(app, "--class-weight", command.class_weights, "CLASS=WEIGHT",
               "How much a class counts in the loss; or 'balanced'")
      ->group(group);
  app.add_flag("--no-shuffle", command.no_shuffle, "Keep the order of the data")->group(group);
  app.add_option("--seed", command.seed, "For new weights, shuffling and dropout (0)")->type_name("N")->group(group);
  app.add_option("--patience", command.patience, "Stop after N epochs with no lower loss, and keep the best weights")
      ->type_name("N")
      ->check(above_zero())
      ->group(group);

  group = "Results";
  app.add_option("--save", command.save, "The folder or URL for the trained model")->type_name("DIR")->group(group);
  app.add_option("--report", command.report, "The HTML report (DIR/report.html)")->type_name("FILE")->group(group);
  app.add_option("--checkpoint", command.checkpoint, "Saved as epochs end, and on Ctrl-C (DIR/checkpoint)")
      ->type_name("FOLDER")
      ->group(group);
  app.add_option("--checkpoint-every", command.checkpoint_every, "Also save it after every N batches")
      ->type_name("N")
      ->check(above_zero())
      ->group(group);
  const auto resume = [&command](const CLI::results_t& folders) {
    command.resume = folders.empty() ? "" : folders.back();
    return true;
  };
  CLI::Option* restart =
      app.add_flag("--restart", command.restart, "Replace the checkpoint of an unfinished run")->group(group);
  app.add_option("--resume", resume, "Go on from the checkpoint, with the same data and options")
      ->type_name("[FOLDER]")
      ->expected(0, 1)
      ->excludes(restart)
      ->group(group);
  app.add_option("--log", command.log, "Keep each epoch's figures as CSV")->type_name("FILE")->group(group);
  app.add_option("--tensorboard", command.tensorboard, "Keep them for TensorBoard")->type_name("FOLDER")->group(group);
  app.add_flag("-q,--quiet", command.quiet, "Show no progress")->group(group);
  app.footer(R"(The model's training config gives the loss, optimizer and metrics, unless flags do.
With no MODEL, weft makes one for the table.

Examples:
  weft train --csv penguins.csv --label species --save trained
  weft train mobilenet --images photos --new-head --save trained
  weft train model.json --x x.npy --y y.npy --epochs 10 --save trained
  weft train model.keras --csv iris.csv --label species --validation-split 0.2 --save trained
  weft train model.json --images photos --loss categorical_crossentropy --metric accuracy --save trained)");
}

void declare(CLI::App& app, EvaluateCommand& command) {
  add_model_options(app, command.model);
  add_data_options(app, command.data);
  add_loss_options(app, command.objective, command.batch_size, "Scoring");
  app.add_option("--labels", command.labels, "The names of the model's classes, if it does not know them")
      ->type_name("FILE");
  app.add_option("--report", command.report, "Write an HTML page with the confusion matrix")->type_name("FILE");
  app.add_flag("--json", command.json, "Print one line of JSON");
  app.add_flag("-q,--quiet", command.quiet, "Show no progress");
  app.footer(R"(Examples:
  weft evaluate trained --csv test.csv --report scores.html
  weft evaluate trained --images test_photos --json)");
}

void declare(CLI::App& app, ConvertCommand& command) {
  add_model_options(app, command.model, "IN");
  app.add_option("OUT", command.out, "A folder, a .json, .keras or .weights.h5 file, a URL or store://NAME")
      ->type_name("")
      ->required();
  app.add_option("--quantize", command.quantize, "Store float weights in fewer bytes")
      ->type_name("float16|uint8|uint16|int8|int4")
      ->check(CLI::IsMember({"float16", "uint8", "uint16", "int8", "int4", "none"}));
  add_call_or_shape_options(app, command.sample);
  app.add_option("--shard-bytes", command.shard_bytes, "The largest weight file (4194304)")
      ->type_name("N")
      ->check(above_zero());
  app.add_flag("--no-optimizer", command.no_optimizer, "Leave out the training config and the optimizer's state");
  app.add_flag("--initialize", command.initialize, "If the model has no weights, give it untrained ones");
  app.add_flag("--graph", command.graph, "Write a graph model anew, whatever form the model has");
  app.add_flag("--weft-only", command.weft_only, "Keep layers and ops that TF.js lacks")->excludes("--graph");
  app.footer("Example:\n  weft convert model.keras web_model --quantize float16");
}

void add_store_commands(CLI::App& parent) {
  CLI::App& models = *parent.add_subcommand("models", "List, copy, move and remove models in the store");
  models.require_subcommand(1);
  models.footer(R"(The store is $WEFT_STORE, or weft/models in your data folder.

Examples:
  weft models copy trained store://digits
  weft run store://digits --input seven.png)");
  const auto add = [&](auto command, const char* name, const char* help) {
    return std::pair(models.add_subcommand(name, help)->callback([command] { (*command)(); }), command.get());
  };
  const auto require = [](CLI::App* app, const char* name, std::string& value, const char* help) {
    app->add_option(name, value, help)->type_name("")->required();
  };
  const char* anywhere = "A folder, an http(s):// URL or store://NAME";

  const auto [list, listing] = add(std::make_shared<ListModelsCommand>(), "list", "List the stored models");
  list->add_flag("--json", listing->json, "Print JSON");
  const auto [copy, copying] = add(std::make_shared<CopyModelCommand>(), "copy", "Copy a model.json and its weights");
  require(copy, "FROM", copying->from, anywhere);
  require(copy, "TO", copying->to, anywhere);
  const auto [move, moving] = add(std::make_shared<MoveModelCommand>(), "move", "Move or rename a stored model");
  require(move, "FROM", moving->from, "store://NAME");
  require(move, "TO", moving->to, anywhere);
  const auto [remove, removal] = add(std::make_shared<RemoveModelCommand>(), "remove", "Remove a stored model");
  require(remove, "MODEL", removal->name, "store://NAME");
}

template <class Command>
void add_command(CLI::App& parent, const char* name, const char* help) {
  CLI::App& app = *parent.add_subcommand(name, help);
  const auto command = std::make_shared<Command>();
  const auto engine = std::make_shared<EngineOptions>();
  // Declaring the options of all commands would take milliseconds, which is as long as a small model needs.
  app.preparse_callback([&app, command, engine](std::size_t) {
    declare(app, *command);
    add_engine_options(app, *engine);
  });
  app.callback([command, engine] {
    engine->apply();
    (*command)();
  });
}

/// CLI11 would only list all the arguments as unexpected, in reverse.
void require_command(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (std::find(names.begin(), names.end(), word) != names.end()) return;
  fail_usage("unknown command '{}'; the commands are {}\nSee `weft --help`.", word, join(names));
}

}  // namespace

void run_command_line(int argc, char** argv) {
  CLI::App app("Runs, times, trains and converts TensorFlow.js, TensorFlow and Keras models.", "weft");
  app.allow_windows_style_options(false);  // Or a path that starts with a slash would be an option there.
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.formatter(std::make_shared<ShortHelp>());
  app.require_subcommand(0, 1);

  add_command<RunCommand>(app, "run", "Run a model on tensors, a CSV file or pictures");
  add_command<InspectCommand>(app, "inspect", "Show a model's inputs, outputs and ops, or its plan");
  add_command<BenchCommand>(app, "bench", "Time a model, or a step of its training");
  add_command<TrainCommand>(app, "train", "Train a model on tensors, a CSV file or pictures");
  add_command<EvaluateCommand>(app, "evaluate", "Score a model on data with labels");
  add_command<ConvertCommand>(app, "convert", "Write a model for TF.js, or for Keras");
  add_store_commands(app);
  app.add_subcommand("devices", "List the devices to compute on")->callback(list_devices);
  app.footer(
      "`weft COMMAND --help` lists a command's options.\n"
      "The exit status is 0 on success, 1 on bad data and 2 on bad usage.");

  if (argc > 1 && argv[1][0] != '-') require_command(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    fail_usage("{}\nSee `weft {}--help`.", error.what(), chosen.empty() ? "" : chosen[0]->get_name() + " ");
  }
  if (app.get_subcommands().empty()) fail_usage("a command is missing\n{}", app.help());
}

}  // namespace weft::cli
