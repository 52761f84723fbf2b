#include "cli/parser/command_line.h"

#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/parser/command_options.h"
#include "cli/parser/option_groups.h"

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
