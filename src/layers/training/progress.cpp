#include "layers/training/progress.h"

#include <charconv>
#include <limits>

#include "core/check.h"

namespace weft::training {
namespace {

constexpr int kProgressVersion = 1;

/// JSON has no NaN, and writes null for it.
double saved_figure(const Json& json) {
  return json.is_null() ? std::numeric_limits<double>::quiet_NaN() : json.as_number();
}

std::int64_t saved_count(const Json& json, std::string_view key) {
  const std::int64_t count = json.get_int(key);
  if (count < 0 || count > std::int64_t{1} << 53) fail("{} is out of range: {}", key, count);
  return count;
}

/// As text, since JavaScript's numbers hold only 53 bits.
std::uint64_t saved_seed(const std::string& text) {
  std::uint64_t seed = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), seed).ec != std::errc()) fail("the seed is not a number");
  return seed;
}

}  // namespace

Json to_json(const Progress& progress) {
  Json sums = Json::array();
  for (const std::vector<double>& figure : progress.totals.sums)
    sums.push_back(Json::array({figure.begin(), figure.end()}));
  Json history = Json::array();
  for (std::size_t i = 0; i < progress.history.epochs.size(); ++i) {
    const train::Logs& logs = progress.history.logs[i];
    history.push_back(
        Json::object({{"epoch", progress.history.epochs[i]}, {"logs", Json::object({logs.begin(), logs.end()})}}));
  }
  return Json::object({{"version", kProgressVersion},
                       {"epoch", progress.epoch},
                       {"batch", progress.batch},
                       {"pass", progress.pass},
                       {"position", progress.position},
                       {"seed", std::to_string(progress.seed)},
                       {"keysDrawn", progress.keys_drawn},
                       {"data", progress.data},
                       {"samples", progress.totals.samples},
                       {"sums", std::move(sums)},
                       {"history", std::move(history)}});
}

Progress progress_from_json(const Json& json) {
  const std::int64_t version = json.get_int("version");
  if (version != kProgressVersion) fail("it has version {}, and this weft reads version {}", version, kProgressVersion);
  Progress progress{.epoch = saved_count(json, "epoch"),
                    .batch = saved_count(json, "batch"),
                    .pass = saved_count(json, "pass"),
                    .position = saved_count(json, "position"),
                    .seed = saved_seed(json.get_string("seed")),
                    .keys_drawn = static_cast<std::uint64_t>(saved_count(json, "keysDrawn")),
                    .data = json.get_string("data"),
                    .totals = {.samples = saved_count(json, "samples")}};
  for (const Json& figure : json["sums"].items()) {
    std::vector<double>& sums = progress.totals.sums.emplace_back();
    for (const Json& value : figure.items()) sums.push_back(saved_figure(value));
  }
  for (const Json& entry : json["history"].items()) {
    progress.history.epochs.push_back(saved_count(entry, "epoch"));
    train::Logs& logs = progress.history.logs.emplace_back();
    for (const auto& [name, value] : entry["logs"].members()) logs.emplace_back(name, saved_figure(value));
  }
  return progress;
}

}  // namespace weft::training
