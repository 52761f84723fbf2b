#include "cli/commands.h"
#include "cli/console.h"
#include "weft/engine.h"

namespace weft::cli {

void list_devices() {
  TextTable rows;
  for (const BackendInfo& device : backends()) {
    const char* state = !device.usable ? "unavailable" : device.name == backend() ? "default" : "available";
    rows.push_back({device.name, state, device.description});
  }
  print_table(rows, "lll", "");
}

}  // namespace weft::cli
