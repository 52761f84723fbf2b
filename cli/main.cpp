#include <cstdio>
#include <exception>
#include <new>

#include "cli/console.h"
#include "cli/parser/command_line.h"
#include "core/secrets.h"
#include "platform/terminal.h"
#include "weft/distributed.h"

namespace {

int report(const char* message, int status) {
  std::fflush(stdout);
  const std::string rank = weft::distributed::size() > 1 ? fmt::format("rank {}: ", weft::distributed::rank()) : "";
  std::fprintf(stderr, "weft: %s%s\n", rank.c_str(), weft::cli::printable(weft::without_secrets(message)).c_str());
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace weft::cli;
  weft::platform::prepare_terminal();
  try {
    run_command_line(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) return report("cannot write to standard output", 1);
    return 0;
  } catch (const UsageError& error) {
    return report(error.what(), 2);
  } catch (const Interrupted& error) {
    return report(error.what(), 130);
  } catch (const std::bad_alloc&) {
    return report("out of memory", 1);
  } catch (const std::exception& error) {
    return report(error.what(), 1);
  }
}
