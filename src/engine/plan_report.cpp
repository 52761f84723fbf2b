#include "engine/plan_report.h"

#include "core/check.h"

namespace weft {

std::string quoted_label(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return result + '"';
}

std::string describe_plan(const Plan& plan, PlanFormat format) {
  const std::vector<KernelInfo> kernels = plan.kernels();
  std::string text;
  double flops = 0;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const KernelInfo& kernel = kernels[i];
    flops += kernel.flops;
    if (format == PlanFormat::Graphviz) {
      text +=
          fmt::format("  k{} [label={} + \"\\n\" + {}];\n", i, quoted_label(kernel.name), quoted_label(kernel.detail));
      for (const int source : kernel.reads) text += fmt::format("  k{} -> k{};\n", source, i);
    } else {
      text += fmt::format("{:4}  {:<32} {}", i, kernel.name, kernel.detail);
      for (const int& source : kernel.reads)
        text += fmt::format("{}{}", &source == &kernel.reads[0] ? "  after " : ", ", source);
      text += '\n';
    }
  }
  if (format == PlanFormat::Graphviz) return "digraph plan {\n  node [shape=box];\n" + text + "}\n";
  const Footprint memory = plan.footprint();
  return text + fmt::format("{} kernels, {:.1f} MFLOP, {:.1f} MB of prepared weights and working memory\n",
                            kernels.size(), flops / 1e6,
                            static_cast<double>(memory.prepared_weights + memory.arena + memory.device) / 1e6);
}

}  // namespace weft
