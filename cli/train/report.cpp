#include "cli/train/report.h"

#include <fmt/core.h>

#include <cmath>

#include "cli/train/chart.h"

namespace weft::cli {
namespace {

constexpr std::string_view kReportStyle = R"(
:root { color-scheme: light dark; --text: #1d2430; --soft: #5d6878; --rule: #dde2ea; --page: #fff; }
.training, .right { --ink: #1f66c1; }
.validation, .wrong { --ink: #c8570b; }
@media (prefers-color-scheme: dark) {
  :root { --text: #e4e8ef; --soft: #9aa5b5; --rule: #343c49; --page: #14181f; }
  .training, .right { --ink: #6aaaf5; }
  .validation, .wrong { --ink: #f5a05c; }
}
body { font: 15px/1.5 system-ui, sans-serif; color: var(--text); background: var(--page); max-width: 1000px;
       margin: 32px auto; padding: 0 20px; }
h1 { font-size: 24px; overflow-wrap: anywhere; }
h2 { font-size: 18px; margin-top: 32px; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 2px 20px; }
dt, th { color: var(--soft); }
dd { margin: 0; overflow-wrap: anywhere; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 400px), 1fr)); gap: 24px;
          margin-top: 28px; }
figure { margin: 0; }
figcaption span { color: var(--ink); margin-left: 14px; white-space: nowrap; }
svg line { stroke: var(--rule); }
svg text { fill: var(--soft); font-size: 12px; }
svg path { fill: none; stroke: var(--ink); stroke-width: 2; stroke-linejoin: round; }
svg .validation path { stroke-dasharray: 6 4; }
svg circle { fill: var(--ink); }
.scroll, pre { overflow: auto; max-height: 520px; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { text-align: right; padding: 3px 14px; border-bottom: 1px solid var(--rule); }
th:first-child, .words td { text-align: left; }
.matrix td { background: color-mix(in srgb, var(--ink) var(--share), transparent); }
pre { font-size: 13px; }
)";

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_markup = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
    escaped += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::vector<double> values_by_epoch(const train::History& history, std::string_view name) {
  std::vector<double> values;
  for (const train::Logs& logs : history.logs) values.push_back(logs.find(name).value_or(NAN));
  return values;
}

std::string figure_html(const train::History& history, const std::string& name) {
  std::vector<Curve> curves = {{"training", values_by_epoch(history, name)}};
  if (history.logs.back().find("val_" + name))
    curves.push_back({"validation", values_by_epoch(history, "val_" + name)});
  std::string legend;
  for (const Curve& curve : curves) {
    legend += fmt::format(" <span class=\"{0}\">&#9679; {0} {1:.4g}</span>", curve.style, curve.values.back());
  }
  return fmt::format("<figure><figcaption><b>{}</b>{}</figcaption>\n{}</figure>\n", html_text(name), legend,
                     line_chart(curves, history.epochs[0] + 1));
}

std::string history_html(const train::History& history) {
  if (history.logs.empty()) return "<p>No epoch has finished.</p>\n";
  const train::Logs& last = history.logs.back();
  std::string html = "<div class=\"charts\">\n";
  for (const auto& [name, value] : last) {
    if (!name.starts_with("val_") || !last.find(name.substr(4))) html += figure_html(history, name);
  }
  html += "</div>\n<h2>Epochs</h2>\n<div class=\"scroll\"><table>\n<tr><th>epoch</th>";
  for (const auto& [name, value] : last) html += fmt::format("<th>{}</th>", html_text(name));
  for (std::size_t i = 0; i < history.logs.size(); ++i) {
    html += fmt::format("</tr>\n<tr><td>{}</td>", history.epochs[i] + 1);
    for (const auto& [name, value] : last)
      html += fmt::format("<td>{:#.4g}</td>", history.logs[i].find(name).value_or(NAN));
  }
  return html + "</tr>\n</table></div>\n";
}

/// The first cell of each row is its heading, and with `has_heading` the first row holds those of the columns.
std::string table_html(const TextTable& rows, std::string_view style, bool has_heading = true) {
  std::string html = fmt::format("<div class=\"scroll\"><table class=\"{}\">\n", style);
  for (const std::vector<std::string>& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      const bool is_heading = &cell == row.data() || (has_heading && &row == rows.data());
      html += fmt::format("<{0}>{1}</{0}>", is_heading ? "th" : "td", html_text(cell));
    }
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

/// A cell is shaded by its share of the examples of its true class.
std::string matrix_html(const TextTable& matrix) {
  std::string html = "<div class=\"scroll\"><table class=\"matrix\">\n<tr>";
  for (const std::string& name : matrix[0]) html += fmt::format("<th>{}</th>", html_text(name));
  for (std::size_t i = 1; i < matrix.size(); ++i) {
    double total = 0;
    for (std::size_t k = 1; k < matrix.size(); ++k) total += std::stod(matrix[i][k]);
    html += fmt::format("</tr>\n<tr><th>{}</th>", html_text(matrix[i][0]));
    for (std::size_t k = 1; k < matrix.size(); ++k) {
      html += fmt::format("<td class=\"{}\" style=\"--share: {:.0f}%\">{}</td>", i == k ? "right" : "wrong",
                          50 * std::sqrt(std::stod(matrix[i][k]) / std::max(total, 1.0)), matrix[i][k]);
    }
  }
  return html + "</tr>\n</table></div>\n";
}

std::string confusion_html(const ConfusionMatrix& confusion) {
  constexpr std::size_t kMostClasses = 50;
  const TextTable matrix = confusion.matrix(kMostClasses);
  return (matrix.empty() ? "<h2>Most frequent mistakes</h2>\n" + table_html(confusion.mistakes(), "")
                         : "<h2>Confusion matrix</h2>\n" + matrix_html(matrix)) +
         "<h2>Classes</h2>\n" + table_html(confusion.by_class(), "");
}

}  // namespace

std::string Report::html() const {
  std::string settings;
  for (const auto& [name, value] : facts)
    settings += fmt::format("<dt>{}</dt><dd>{}</dd>\n", html_text(name), html_text(value));
  std::string parts = history ? history_html(*history) : "";
  if (confusion) parts += confusion_html(*confusion);
  if (!encoding.empty()) parts += "<h2>Columns</h2>\n" + table_html(encoding, "words", false);
  if (!model_summary.empty()) parts += fmt::format("<h2>Model</h2>\n<pre>{}</pre>\n", html_text(model_summary));
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
<dl>
{2}</dl>
{3}</html>
)",
                     html_text(title), kReportStyle, settings, parts);
}

}  // namespace weft::cli
