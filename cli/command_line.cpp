#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/commands.h"
#include "cli/console.h"

namespace weft::cli {
namespace {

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
      ->type_name("")
      ->check(CLI::IsMember({"float32", "tf32", "bf16"}))
      ->group(group);
}

void add_model_options(CLI::App& app, ModelOptions& options, const char* name = "MODEL") {
  app.add_option(name, options.url, "A model file, its folder, an http(s):// URL or store://NAME")
      ->type_name("")
      ->required();
  const char* group = "Loading";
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
  app.add_option("--scale", options.scale, "Multiplies pixels of 0 to 255; 1/255 by default, and 1 for int32 inputs")
      ->type_name("NUMBER")
      ->group(group);
  app.add_option("--offset", options.offset, "Added after scaling: --scale 2/255 --offset -1 gives -1 to 1")
      ->type_name("NUMBER")
      ->group(group);
}

CLI::Option* add_call_options(CLI::App& app, CallArguments& call) {
  CLI::Option* input = add_repeated(app, "-i,--input", call.inputs, "[NAME=]FILE",
                                    "A .npy or .json tensor, or a picture, for a signature key, node or layer");
  add_repeated(app, "-o,--output", call.outputs, "NAME", "What to compute; the model's own outputs by default");
  add_picture_options(app, call.picture);
  app.add_flag("--crop", call.picture.crop, "Keep the proportions, and cut off what does not fit")->group("Pictures");
  return input;
}

void add_call_or_shape_options(CLI::App& app, CallArguments& call) {
  CLI::Option* input = add_call_options(app, call);
  add_repeated(app, "--shape", call.shapes, "[NAME=]SIZES",
               "Without --input, inputs are made up; this gives sizes that the model leaves open, as in 1,224,224,3")
      ->excludes(input);
}

void declare(CLI::App& app, RunCommand& command) {
  add_model_options(app, command.model);
  add_call_options(app, command.call);
  app.add_option("--out-dir", command.out_dir, "Write output i to DIR/<i>.npy, or DIR/<i>.json for strings")
      ->type_name("DIR");
  app.add_option("--top", command.top, "List the K highest classes")->type_name("K")->check(above_zero());
  app.add_option("--labels", command.labels, "The names of the classes: one on each line, or JSON")->type_name("FILE");
  CLI::Option* image =
      app.add_option("--image", command.image, "Save the first image-shaped output")->type_name("FILE.png");
  app.add_option("--image-range", command.image_range, "The values that become black and white; found by default")
      ->type_name("LOW,HIGH")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs(image);
  app.footer(R"(Examples:
  weft run model.json --input x.npy --out-dir out
  weft run mobilenet --input cat.jpg --top 5 --labels labels.txt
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
  app.footer(R"(Examples:
  weft bench model.json --threads 1 --profile
  weft bench model.json --train --x x.npy --y y.npy --batch-size 64 --json)");
}

template <class Command>
void add_command(CLI::App& parent, const char* name, const char* help) {
  CLI::App& app = *parent.add_subcommand(name, help);
  const auto command = std::make_shared<Command>();
  const auto engine = std::make_shared<EngineOptions>();
  declare(app, *command);
  add_engine_options(app, *engine);
  app.callback([command, engine] {
    engine->apply();
    (*command)();
  });
}

}  // namespace

void run_command_line(int argc, char** argv) {
  CLI::App app("Runs, times, trains and converts TensorFlow.js, TensorFlow and Keras models.", "weft");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.get_formatter()->column_width(34);
  app.require_subcommand(0, 1);

  add_command<RunCommand>(app, "run", "Run a model on tensors or pictures");
  add_command<InspectCommand>(app, "inspect", "Show a model's inputs, outputs and ops, or its plan");
  add_command<BenchCommand>(app, "bench", "Time a model, or a step of its training");
  app.add_subcommand("devices", "List the devices to compute on")->callback(list_devices);
  app.footer(
      "`weft COMMAND --help` lists a command's options.\n"
      "The exit status is 0 on success, 1 on bad data and 2 on bad usage.");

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
