// The model store.
#include "cli/commands.h"
#include "cli/console.h"
#include "core/secrets.h"
#include "io/store.h"

namespace weft::cli {
namespace {

/// What is moved or removed can only be in the store, so its name is enough.
std::string stored_url(const std::string& name) {
  return name.find("://") == std::string::npos ? "store://" + name : name;
}

}  // namespace

void ListModelsCommand::operator()() const {
  Json list = Json::array();
  TextTable rows = {{"model", "saved", "size"}};
  for (const auto& [url, info] : io::list_models()) {
    list.push_back(Json::object({{"url", url},
                                 {"date_saved", info.date_saved},
                                 {"topology_bytes", info.topology_bytes},
                                 {"weight_bytes", info.weight_bytes}}));
    rows.push_back({url, info.date_saved, size_text(info.topology_bytes + info.weight_bytes)});
  }
  if (json) return print_line("{}", list.dump(2));
  if (list.size() == 0) return print_line("No models are in {}", io::store_folder());
  print_table(rows, "llr", "");
}

void CopyModelCommand::operator()() const {
  io::copy_model(from, to);
  print_line("Copied {} to {}", without_secrets(from), without_secrets(to));
}

void MoveModelCommand::operator()() const {
  // Two plain names ask for a renaming, not for a folder.
  const bool renames = (from + to).find('/') == std::string::npos;
  const std::string target = renames ? stored_url(to) : to;
  io::move_model(stored_url(from), target);
  print_line("Moved {} to {}", stored_url(from), without_secrets(target));
}

void RemoveModelCommand::operator()() const {
  io::remove_model(stored_url(name));
  print_line("Removed {}", stored_url(name));
}

}  // namespace weft::cli
