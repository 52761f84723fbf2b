// Runs the built command as a user does.
#pragma once

#include "support/harness.h"
#include "weft/io.h"

namespace weft::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Each test has a folder of its own, which is also the command's working folder and holds its model store.
class Command : public testing::Test {
 protected:
  /// `arguments` are words for the shell.
  Outcome weft(const std::string& arguments) const { return finish(start(arguments)); }
  int start(const std::string& arguments) const;
  Outcome finish(int process) const;

  /// The command succeeds, says nothing on stderr, and prints each of `parts`.
  testing::AssertionResult prints(const std::string& arguments, const std::vector<std::string>& parts = {}) const;
  /// The command exits with `status`, and names each of `parts` on stderr.
  testing::AssertionResult fails(const std::string& arguments, int status, const std::vector<std::string>& parts) const;

  /// Saves a graph model of these nodes, which are JSON objects between commas.
  void save_graph(const std::string& name, const std::string& nodes) const;
  /// Such as the node for ("x", "[-1, 3]").
  static std::string placeholder(const std::string& name, const std::string& shape,
                                 const std::string& type = "DT_FLOAT");

  Tensor tensor_in(const std::string& file) const { return io::load_tensor(dir / file); }
  std::string text_in(const std::string& file) const { return io::read_bytes(dir / file); }
  bool exists(const std::string& file) const { return std::filesystem::exists(dir / file); }

  const TempDir dir;
};

testing::AssertionResult contains(const std::string& text, const std::vector<std::string>& parts);

}  // namespace weft::test
