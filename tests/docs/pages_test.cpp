// What the pages say outside their C++ examples: commands, quotations of the source, paths and links.
#include <cstdlib>
#include <sstream>

#include "docs/manual.h"
#include "weft/io.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

const fs::path kRoot = WEFT_SOURCE_DIR;

std::vector<fs::path> pages() {
  std::vector<fs::path> found = {kRoot / "README.md"};
  for (const fs::directory_entry& entry : fs::directory_iterator(kRoot / "docs")) {
    if (entry.path().extension() == ".md") found.push_back(entry.path());
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::string text_of(const fs::path& file) { return io::read_bytes(file.string()); }

std::vector<std::string> all_between(const std::string& text, const std::string& start, const std::string& end) {
  std::vector<std::string> parts;
  for (std::size_t at = text.find(start); at != std::string::npos; at = text.find(start, at)) {
    at += start.size();
    parts.push_back(text.substr(at, text.find(end, at) - at));
  }
  return parts;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream >> std::ws, line);) lines.push_back(line);
  return lines;
}

/// The name by which a link reaches a heading.
std::string anchor_of(const std::string& heading) {
  std::string anchor;
  for (const unsigned char letter : heading) {
    if (std::isalnum(letter) || letter == '_') anchor += static_cast<char>(std::tolower(letter));
    if (letter == ' ' || letter == '-') anchor += '-';
  }
  return anchor;
}

TEST_F(Manual, CommandsSucceed) {
  fs::create_directory("build");
  fs::create_symlink(WEFT_COMMAND, "build/weft");
  int count = 0;
  for (const fs::path& page : pages()) {
    for (const std::string& example : all_between(text_of(page), "```sh\n", "```")) {
      for (const std::string& line : lines_of(example)) {
        if (!line.starts_with("weft ") && !line.starts_with("build/weft ")) continue;
        // The programs that a pipe leads to need not be installed.
        const std::string command = line.substr(0, line.find(" | "));
        const std::string script = "exec > said 2>&1; PATH=build:$PATH WEFT_STORE=store " + command;
        EXPECT_EQ(std::system(script.c_str()), 0) << page << ": " << line << "\n" << text_of("said");
        ++count;
      }
    }
  }
  EXPECT_GT(count, 0);
}

// The steps of "Adding an op" each name a file, and then quote it.
TEST(Pages, QuoteTheSourceAsItIs) {
  const std::vector<std::string> quotations = all_between(text_of(kRoot / "docs/ops.md"), "   ```cpp\n", "```");
  const char* files[] = {"include/weft/ops/nn.h", "src/ops/nn.cpp", "tests/ops/nn_test.cpp"};
  ASSERT_EQ(quotations.size(), std::size(files));
  for (std::size_t i = 0; i < quotations.size(); ++i) {
    for (const std::string& line : lines_of(quotations[i])) {
      EXPECT_NE(text_of(kRoot / files[i]).find(line), std::string::npos) << files[i] << " lacks " << line;
    }
  }
}

TEST(Pages, NamePathsThatExist) {
  for (const fs::path& page : pages()) {
    for (const std::string folder : {"bench/", "cli/", "include/", "js/", "scripts/", "src/", "tests/"}) {
      for (const std::string& rest : all_between(text_of(page), "`" + folder, "`")) {
        const std::string path = folder + rest.substr(0, rest.find(' '));
        EXPECT_TRUE(fs::exists(kRoot / path)) << page << " names " << path;
      }
    }
  }
}

TEST(Pages, LinkToHeadingsThatExist) {
  for (const fs::path& page : pages()) {
    for (const std::string& link : all_between(text_of(page), "](", ")")) {
      // A lambda's parameters also follow a bracket.
      if (link.empty() || link.starts_with("http") || link.find(' ') != std::string::npos) continue;
      const std::size_t mark = link.find('#');
      const fs::path target = mark == 0 ? page : page.parent_path() / link.substr(0, mark);
      ASSERT_TRUE(fs::exists(target)) << page << " links to " << link;
      if (mark == std::string::npos) continue;
      bool found = false;
      for (const std::string& heading : all_between(text_of(target), "# ", "\n")) {
        found = found || anchor_of(heading) == link.substr(mark + 1);
      }
      EXPECT_TRUE(found) << page << " links to " << link;
    }
  }
}

}  // namespace
}  // namespace weft::test
