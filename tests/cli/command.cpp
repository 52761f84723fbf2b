#include "cli/command.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace weft::test {

int Command::start(const std::string& arguments) const {
  const std::string script = "cd \"$0\" && WEFT_STORE=\"$0/store\" exec \"$1\" > stdout 2> stderr " + arguments;
  const char* words[] = {"sh", "-c", script.c_str(), dir.path().c_str(), WEFT_COMMAND, nullptr};
  pid_t process = 0;
  if (posix_spawnp(&process, "sh", nullptr, nullptr, const_cast<char**>(words), environ) != 0)
    throw Error("cannot run sh");
  return process;
}

Outcome Command::finish(int process) const {
  int status = 0;
  waitpid(process, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), text_in("stdout"), text_in("stderr")};
}

testing::AssertionResult Command::prints(const std::string& arguments, const std::vector<std::string>& parts) const {
  const Outcome outcome = weft(arguments);
  if (outcome.status == 0 && outcome.err.empty()) return contains(outcome.out, parts);
  return testing::AssertionFailure() << "weft " << arguments << " exits with " << outcome.status << ": " << outcome.err;
}

testing::AssertionResult Command::fails(const std::string& arguments, int status,
                                        const std::vector<std::string>& parts) const {
  const Outcome outcome = weft(arguments);
  if (outcome.status == status) return contains(outcome.err, parts);
  return testing::AssertionFailure() << "weft " << arguments << " exits with " << outcome.status << ": " << outcome.err;
}

void Command::save_graph(const std::string& name, const std::string& nodes) const {
  io::save({.topology = Json::parse("{\"node\": [" + nodes + "]}"), .format = "graph-model"}, dir / name);
}

std::string Command::placeholder(const std::string& name, const std::string& shape, const std::string& type) {
  Json dims = Json::array();
  for (const std::int64_t size : Json::parse(shape).as_ints())
    dims.push_back(Json::object({{"size", std::to_string(size)}}));
  return R"({"op": "Placeholder", "name": ")" + name + R"(", "attr": {"dtype": {"type": ")" + type +
         R"("}, "shape": {"shape": {"dim": )" + dims.dump() + "}}}}";
}

testing::AssertionResult contains(const std::string& text, const std::vector<std::string>& parts) {
  for (const std::string& part : parts) {
    if (text.find(part) == std::string::npos) return testing::AssertionFailure() << "no '" << part << "' in:\n" << text;
  }
  return testing::AssertionSuccess();
}

}  // namespace weft::test
