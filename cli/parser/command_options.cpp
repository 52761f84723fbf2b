#include "cli/parser/command_options.h"

namespace weft::cli {
namespace {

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

}  // namespace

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

}  // namespace weft::cli
