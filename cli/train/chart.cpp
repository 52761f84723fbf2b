#include "cli/train/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace weft::cli {
namespace {

constexpr double kChartWidth = 480;
constexpr double kChartHeight = 280;

/// A range of values, with round ticks, that is drawn between two coordinates.
struct ChartAxis {
  double low;
  double high;
  double step;
  double from;
  double to;

  double place(double value) const { return from + (value - low) / (high - low) * (to - from); }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (double index = std::ceil(low / step - 1e-6); index * step <= high + step * 1e-6; ++index) {
      values.push_back(index == 0 ? 0 : index * step);
    }
    return values;
  }
};

/// 1, 2 or 5 times a power of ten, which cuts `span` into about five.
double round_step(double span) {
  const double unit = std::pow(10, std::floor(std::log10(span / 6)));
  for (const double factor : {1, 2, 5}) {
    if (span <= 6 * factor * unit) return factor * unit;
  }
  return 10 * unit;
}

ChartAxis value_axis(const std::vector<Curve>& curves) {
  double low = INFINITY;
  double high = -INFINITY;
  for (const Curve& curve : curves) {
    for (const double value : curve.values) {
      if (!std::isfinite(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  if (low > high) low = high = 0;
  if (high - low <= 1e-4 * std::abs(high)) {
    const double margin = high == 0 ? 1 : std::abs(high) / 10;
    low -= margin;
    high += margin;
  }
  const double step = round_step(high - low);
  return {std::floor(low / step) * step, std::ceil(high / step) * step, step, kChartHeight - 42, 10};
}

std::string curve_svg(const Curve& curve, const ChartAxis& x, const ChartAxis& y, double first_epoch) {
  constexpr std::size_t kMostMarkers = 40;
  std::string path;
  std::string markers;
  bool joined = false;
  for (std::size_t i = 0; i < curve.values.size(); ++i) {
    const double value = curve.values[i];
    const double epoch = first_epoch + static_cast<double>(i);
    if (std::isfinite(value)) {
      path += fmt::format("{}{:.1f} {:.1f}", joined ? 'L' : 'M', x.place(epoch), y.place(value));
      if (curve.values.size() <= kMostMarkers) {
        markers += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"><title>Epoch {}: {:.5g}</title></circle>)",
                               x.place(epoch), y.place(value), epoch, value);
      }
    }
    joined = std::isfinite(value);
  }
  return fmt::format("<g class=\"{}\"><path d=\"{}\"/>{}</g>\n", curve.style, path, markers);
}

}  // namespace

std::string line_chart(const std::vector<Curve>& curves, std::int64_t first_epoch) {
  const auto first = static_cast<double>(first_epoch);
  const auto span = static_cast<double>(curves.at(0).values.size() - 1);
  const double margin = span > 0 ? 0 : 0.5;
  const ChartAxis x{first - margin, first + span + margin, span > 6 ? round_step(span) : 1, 64, kChartWidth - 16};
  const ChartAxis y = value_axis(curves);

  std::string svg = fmt::format("<svg viewBox=\"0 0 {} {}\" role=\"img\">\n", kChartWidth, kChartHeight);
  for (const double tick : y.ticks()) {
    svg += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)", x.from, x.to, y.place(tick));
    svg +=
        fmt::format(R"(<text x="{}" y="{:.1f}" text-anchor="end">{:.6g}</text>)", x.from - 8, y.place(tick) + 4, tick);
  }
  const auto label = [&](double at, double below, const std::string& text) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", at, y.from + below, text);
  };
  for (const double tick : x.ticks()) label(x.place(tick), 18, fmt::format("{:.0f}", tick));
  label((x.from + x.to) / 2, 36, "epoch");
  for (const Curve& curve : curves) svg += curve_svg(curve, x, y, first);
  return svg + "</svg>\n";
}

}  // namespace weft::cli
