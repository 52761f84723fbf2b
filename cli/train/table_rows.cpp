#include "cli/train/table_rows.h"

#include <algorithm>
#include <cmath>

#include "cli/table/feed.h"
#include "cli/train/setup.h"
#include "weft/distributed.h"

namespace weft::cli {
namespace {

/// Each example is the numbers, the text if there is any, and the labels.
data::Dataset all_rows(const data::CsvFile& file, const TableFeed& feed, const Labels& labels) {
  return file.examples([feed, labels](const data::CsvRecord& row) {
    Cells cells;
    feed.read(row, cells);
    data::Example example{tensor(cells.numbers, {std::ssize(cells.numbers)})};
    if (!cells.texts.empty()) example.push_back(tensor(cells.texts));
    example.push_back(tensor(labels.values(row)));
    return example;
  });
}

/// Converts every row once, to report a bad cell early. The ranks divide the rows, but rank 0 reads all if it has to
/// count missing values and unseen categories.
void check_rows(const data::CsvFile& file, const TableFeed& feed, const Labels& labels, const DataSchema& names,
                bool warns_of_missing) {
  const bool reads_all = names.fills_missing && distributed::rank() == 0;
  std::vector<Gaps> gaps;
  std::int64_t position = 0;
  file.for_each_row([&](const data::CsvRecord& row) {
    if ((position++ % distributed::size() != distributed::rank() && !reads_all) || labels.are_missing(row)) return;
    Cells cells;
    feed.read(row, cells, &gaps);
    labels.values(row);
  });
  if (reads_all) feed.warn_of(gaps, warns_of_missing);
}

}  // namespace

TableRows::Roles TableRows::labelled_rows(const data::CsvFile& file, const Labels& labels) {
  std::vector<Role> roles;
  std::int64_t unlabelled = 0, first_line = 0;
  data::CsvRecord last_row;
  file.for_each_row([&](const data::CsvRecord& row) {
    roles.push_back(labels.are_missing(row) ? kUnlabelled : kTraining);
    if (roles.back() == kUnlabelled && unlabelled++ == 0) first_line = row.line;
    last_row = {row.line, {row.cells[0]}};
  });
  const std::string columns = join(file.options().labels, "', '");
  if (unlabelled == std::ssize(roles)) fail_data("{}: no row has a label in '{}'", file.path(), columns);
  if (roles.back() == kTraining && distributed::rank() == 0) warn_of_total(file, last_row);
  if (unlabelled > 0 && distributed::rank() == 0) {
    warn(fmt::format("{}: leaving out {} with no label in '{}', first on line {}", file.path(),
                     counted(unlabelled, "row"), columns, first_line));
  }
  return std::make_shared<const std::vector<Role>>(std::move(roles));
}

TableRows::TableRows(const data::CsvFile& file, const DataSources& from, const Sampling& sampling,
                     const LabelRule& rule, bool by_class)
    : from_(from),
      sampling_(sampling),
      labels_(file, rule, from.table.categorical),
      label_moments_(file.options().labels.size()) {
  std::vector<Role> roles = *labelled_rows(file, labels_);
  const bool are_classes = label_moments_.size() == 1 && (!classes().empty() || rule.class_count);
  std::map<std::int32_t, std::int64_t> seen;
  // For each class, its line if it has only one row, and else 0.
  std::map<std::int32_t, std::int64_t> only_lines;
  std::int64_t position = 0, count = 0, held = 0;
  file.for_each_row([&](const data::CsvRecord& row) {
    Role& role = roles.at(position++);
    if (role == kUnlabelled) return;
    const std::vector<float> values = labels_.values(row);
    const auto label = are_classes ? static_cast<std::int32_t>(std::lround(values[0])) : 0;
    if (const auto [entry, is_new] = only_lines.emplace(label, row.line); !is_new) entry->second = 0;
    // The held-out rows are spread evenly through the file, since files are often sorted by class.
    const std::int64_t before = seen[by_class ? label : 0]++;
    ++count;
    if (held_out_count(before + 1, sampling.split) > held_out_count(before, sampling.split)) {
      role = kHeldOut;
      ++held;
      return;
    }
    if (are_classes) ++class_counts_[label];
    for (std::size_t i = 0; i < values.size(); ++i) label_moments_[i].add(values[i]);
  });
  require_both_parts(count, held, sampling, file.path());
  // A class with one row, among classes with many, is likely to be a typing mistake.
  const auto lone =
      std::find_if(only_lines.begin(), only_lines.end(), [](const auto& entry) { return entry.second > 0; });
  if (lone != only_lines.end() && rule.known.empty() && !classes().empty() && count >= 5 * std::ssize(classes()) &&
      distributed::rank() == 0) {
    warn(fmt::format("{}: line {} is the only row of the class '{:.60}'", file.path(), lone->second,
                     classes()[lone->first]));
  }
  roles_ = std::make_shared<const std::vector<Role>>(std::move(roles));
}

data::Dataset TableRows::rows_with(const data::Dataset& all, const Roles& roles, Role role) {
  const data::Dataset part =
      all.select([roles, role](std::int64_t row) { return row < std::ssize(*roles) && (*roles)[row] == role; });
  return data::Dataset([part](std::uint64_t pass) { return part.read(pass); },
                       std::count(roles->begin(), roles->end(), role));
}

Examples TableRows::examples(const ColumnBinding& binding, DataSchema names) const {
  constexpr std::int64_t kShuffledValues = 1 << 24;
  constexpr std::int64_t kShuffledRows = 100'000;
  const data::CsvFile file = open_table(from_.csv, from_.table, from_.labels, binding);
  const TableFeed feed(file, binding, names);
  const Labels labels = labels_.for_file(file);
  check_rows(file, feed, labels, names, sampling_.only_known_classes);

  const ColumnNames features = columns_of(binding);
  if (!from_.table.no_header || names.features.size() != features.size()) names.features = features;
  if (!from_.table.no_header || names.labels.size() != from_.labels.size()) names.labels = from_.labels;
  names.classes = classes();
  names.pictures.reset();
  names.inputs.clear();
  for (const auto& [input, columns] : binding) {
    if (binding.size() > 1) names.inputs.emplace_back(input.name, columns.size());
  }
  const auto inputs = [feed](const data::Example& batch) {
    const auto texts = batch.size() > 2 ? batch[1].data<std::string>() : std::span<const std::string>();
    return feed.inputs(batch[0].data<double>(), texts, batch[0].dim(0));
  };
  const data::Dataset rows = all_rows(file, feed, labels);
  Examples examples{rows_with(rows, roles_, kTraining), {}, names, inputs, from_.csv, class_counts_};
  if (const data::Dataset held = rows_with(rows, roles_, kHeldOut); held.size() > 0) examples.validation = held;
  if (!from_.validation_csv.empty()) {
    const data::CsvFile second = open_table(from_.validation_csv, from_.table, from_.labels, binding);
    const TableFeed own_feed(second, binding, names);
    const Labels own_labels = labels.for_file(second);
    check_rows(second, own_feed, own_labels, names, false);
    examples.validation =
        rows_with(all_rows(second, own_feed, own_labels), labelled_rows(second, own_labels), kTraining);
  }
  if (sampling_.shuffle_seed) {
    const std::int64_t window = std::clamp<std::int64_t>(kShuffledValues / std::ssize(features), 1, kShuffledRows);
    examples.training = examples.training.shuffle({.buffer_size = window, .seed = sampling_.shuffle_seed});
  }
  return examples;
}

LabelRule label_rule(const Model& model, const DataSchema& known, const Sampling& sampling) {
  return {.known = known.classes, .only_known = sampling.only_known_classes, .class_count = class_count(model)};
}

Examples table_examples(const Model& model, const DataSources& from, const Sampling& sampling,
                        const DataSchema& known) {
  std::optional<Examples> examples;
  with_flag_advice([&] {
    const DataSchema own = known.for_inputs(model.inputs());
    const ColumnBinding binding = fit_widths(bind_columns(from.csv, from.table, from.labels, model.inputs(), own),
                                             from.csv, from.table, from.labels);
    const data::CsvFile file = open_table(from.csv, from.table, from.labels, binding);
    examples = TableRows(file, from, sampling, label_rule(model, known, sampling), known.splits_by_class)
                   .examples(binding, own);
  });
  return *examples;
}

}  // namespace weft::cli
