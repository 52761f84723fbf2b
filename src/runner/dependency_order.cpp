#include "runner/dependency_order.h"

#include "core/check.h"

namespace weft::runner {

std::vector<int> dependency_order(int vertices, const std::vector<int>& roots,
                                  const std::function<std::vector<int>(int)>& needs,
                                  const std::function<std::string(int)>& describe) {
  enum Mark : std::uint8_t { New, Open, Done };
  struct Visit {
    int vertex;
    std::vector<int> needs;
    std::size_t next = 0;
  };
  std::vector<Mark> marks(vertices, New);
  std::vector<Visit> path;
  std::vector<int> order;
  const auto reach = [&](int vertex) {
    if (marks[vertex] == Open) fail("the graph has a cycle: {} depends on itself", describe(vertex));
    if (marks[vertex] == Done) return;
    marks[vertex] = Open;
    path.push_back({vertex, needs(vertex)});
  };
  for (std::size_t root = 0; root < roots.size(); ++root) {
    reach(roots[root]);
    while (!path.empty()) {
      Visit& top = path.back();
      if (top.next < top.needs.size()) {
        reach(top.needs[top.next++]);
        continue;
      }
      marks[top.vertex] = Done;
      order.push_back(top.vertex);
      path.pop_back();
    }
  }
  return order;
}

}  // namespace weft::runner
