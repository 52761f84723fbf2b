#include "data/text.h"
#include "support/harness.h"
#include "weft/data_files.h"

namespace weft::data {
namespace {

using test::has_values;
using test::throws;

Example read_table(std::string_view text, CsvOptions options = {.labels = {"kind"}}) {
  const test::TempDir folder;
  const std::string path = folder.write("table.csv", text);
  if (options.labels.size() == 1 && options.classes.empty()) options.classes = csv_classes(path, options);
  return csv(path, options).batch(100).to_vector().at(0);
}

TEST(Csv, ReadsATableHoweverItWasSaved) {
  const std::string_view forms[] = {
      "size,price,kind\n-1.5,1234.5,dog\n2,99,cat\n",
      "\xEF\xBB\xBFsize,price,kind\r\n-1.5,1234.5,dog\r\n2,99,cat",
      "size,price,kind\r-1.5,1234.5,dog\r\r  \n2,99,cat\n,,\n\n",
      "Size , PRICE , Kind \n -15e-1, +1234.5 , dog \n2.0, 99, \"cat\"\n",
      "size;price;kind\n-1,5;1234,5;dog\n2;99;cat\n",
      "size;price;kind\n-1,5;1.234,5;dog\n2;99;cat\n",
      "size\tprice\tkind\n\u22121,5\t1\u00A0234,5\tdog\n2\t99\tcat\n",
      "\"size\",\"price\",\"kind\"\n\"-1.5\",\"1,234.5\",\"dog\"\n\"2\",\"99\",\"cat\"\n",
      "sep=|\nsize|price|kind|\n-1.5|1234.5|dog|\n2|99|cat|\n",
      "Pets, by kind\n\nExported,today,\nsize,price,kind\n-1.5,1234.5,dog\n2,99,cat\n",
      "facts,,target\nsize,price,kind\n-1.5,1234.5,dog\n2,99,cat\n",
      ",size,kind,price\n0,-1.5,dog,1234.5\n1,2,cat,99\n",
  };
  for (const std::string_view text : forms) {
    SCOPED_TRACE(text);
    const auto [features, labels] = read_table(text);
    EXPECT_TRUE(has_values(features, {2, 2}, {-1.5, 1234.5, 2, 99}));
    EXPECT_TRUE(has_values(labels, {2, 1}, {1, 0}));
  }
}

TEST(Csv, NamesTheCauseOfWhatItRefuses) {
  const std::pair<std::string_view, std::string_view> rows[] = {
      {"", "the file is empty"},
      {"size,kind\n", "no rows below the header"},
      {"size,sort\n1,2\n", "no column 'kind'. The columns are 'size', 'sort'"},
      {"kind,kind\n1,2\n", "two columns are named 'kind'"},
      {"5,6\n1,2\n", "line 1 should name the columns"},
      {"size,kind\n1,2\n3\n4,5\n", "line 3, which begins '3', has 1 cells"},
      {"size,kind\n1,2\n1,5,3\n4,5\n", "line 3, which begins '1', has 3 cells"},
      {"size,kind\n1,\"2\n", "opens on line 2 is never closed"},
      {"size,kind\n1 kg,2\n", "line 2, column 'size': '1 kg' is not a finite number"},
      {"size,kind\n1e39,2\n", "'1e39' is not a finite number"},
      {"size,kind\nn/a,2\n", "'n/a' is a missing value"},
      {"size,kind\n1,2\n1,3\n1,oops\n", "'oops' is not a finite number"},
      {"size,kind\n\"1,234\",2\n", "could be 1234 or 1.234"},
      {"size;kind\n1.234;2\n", "could be 1.234 or 1234"},
      {"size,kind\n1,cat\n2,\uFF23\uFF41\uFF54\n", "is nearly the class 'cat'"},
      {"size,kind\n1,cat\n2,Cat\n", "'Cat' is nearly the class 'cat'"},
      {"\xFF\xFEs", "UTF-16"},
  };
  for (const auto& row : rows) EXPECT_TRUE(throws([&] { read_table(row.first); }, row.second));
  EXPECT_TRUE(throws([] { csv("no such file.csv"); }, "no such file.csv: cannot open it"));
}

TEST(Csv, Options) {
  EXPECT_TRUE(has_values(read_table("a,b,c\n1.234,text,true\n", {.features = {"c", "a"}})[0], {1, 2}, {1, 1.234}));
  EXPECT_TRUE(
      has_values(read_table("a;b\n1.234;\n", {.decimal_mark = ',', .missing_value = -1})[0], {1, 2}, {1234, -1}));
  EXPECT_TRUE(has_values(read_table("1,2\n3,4\n", {.labels = {"0"}, .has_header = false})[1], {2, 1}, {1, 3}));
  const CsvOptions renamed{.labels = {"y"}, .column_names = {"x", "y"}, .delimiter = ' '};
  EXPECT_TRUE(has_values(read_table("a b\n1 2\n", renamed)[1], {1, 1}, {2}));
}

TEST(Csv, TellsClassesFromAmountsAndMisspellings) {
  const test::TempDir folder;
  const auto classes = [&](const std::string& a, const std::string& b, const std::string& c) {
    return csv_classes(folder.write("t.csv", "x,y\n1," + a + "\n2," + b + "\n3," + c + "\n"), {.labels = {"y"}});
  };
  EXPECT_TRUE(classes("12 kg", "7.5 kg", "3 kg").empty());
  EXPECT_TRUE(classes("$12", "-$7", "$3").empty());
  EXPECT_EQ(classes("class 1", "class 2", "class 3").size(), 3);
  EXPECT_EQ(classes("1 star", "2 stars", "1 star").size(), 2);
  EXPECT_EQ(classes("caf\u00e9", "caf\u00e8", "cafe").size(), 3);
  const std::vector<std::string> drinks = classes("caf\u00e9", "c\u030Caj", "cafe\u0301");
  EXPECT_EQ(drinks, (std::vector<std::string>{"caf\u00e9", "\u010Daj"}));
  const Dataset rows = csv(folder / "t.csv", {.labels = {"y"}, .classes = drinks});
  EXPECT_EQ(rows.batch(3).to_vector()[0][1].to_vector(), (std::vector<float>{0, 1, 0}));
}

TEST(Csv, AFileGivesItsRowsAndSaysWhereACellIs) {
  const test::TempDir folder;
  const CsvFile file(folder.write("t.csv", "Id;Size;Kind\n\n16777217;1,5;NA\n2;-;b\n3;big;a\n"), {.labels = {"kind"}});
  std::vector<CsvRecord> rows;
  file.for_each_row([&](const CsvRecord& row) { rows.push_back(row); });
  ASSERT_EQ(rows.size(), 3);
  const std::size_t size = file.column("size");
  EXPECT_EQ(file.number(rows[0], 0), 16777217);
  EXPECT_EQ(file.find_number(rows[0], size), 1.5);
  EXPECT_EQ(file.find_number(rows[1], size), std::nullopt);
  EXPECT_TRUE(throws([&] { file.number(rows[1], size); }, "line 4, column 'Size': '-' is a missing value"));
  EXPECT_TRUE(throws([&] { file.number(rows[2], size); }, "line 5, column 'Size': 'big' is not a finite number"));
  EXPECT_EQ(file.classes(), (std::vector<std::string>{"a", "b"}));
  const Dataset lines = file.examples([](const CsvRecord& row) { return Example{Tensor(row.line)}; });
  EXPECT_TRUE(has_values(lines.batch(3).to_vector()[0][0], {3}, {3, 4, 5}));
}

TEST(Csv, TextIsWrittenAsText) {
  EXPECT_EQ(csv_cell("plain text"), "plain text");
  EXPECT_EQ(csv_cell("=1+1"), "'=1+1");
  EXPECT_EQ(csv_cell("@a,\"b\""), "\"'@a,\"\"b\"\"\"");
}

TEST(Csv, KeepsText) {
  const test::TempDir folder;
  const std::string path = folder.write("notes.csv", "id,note\r\n1,\"say \"\"hi\"\",\r\nthen go\"\r\n2,5\" nail\r\n");
  EXPECT_EQ(csv_columns(path), (std::vector<std::string>{"id", "note"}));
  EXPECT_EQ(csv_rows(path).batch(2).to_vector()[0][0].to_vector<std::string>(),
            (std::vector<std::string>{"1", "say \"hi\",\nthen go", "2", "5\" nail"}));
}

TEST(Csv, ClassesThatComposeAlikeKeepTheirNumbers) {
  const CsvOptions options{.labels = {"kind"}, .classes = {"\u0439", "\u0438\u0306", "\u00E9"}};
  const Example table = read_table("size,kind\n1,\u0438\u0306\n2,e\u0301\n3,\u0439\n", options);
  EXPECT_EQ(table[1].to_vector<float>(), (std::vector<float>{1, 2, 0}));
}

TEST(Csv, TextAfterAClosingQuoteStaysInItsRow) {
  const test::TempDir folder;
  const std::string path = folder.write("names.csv", "name,age\n\"Big\" Joe,3\n\"a\" \",4\n\"Ann\",5\n");
  EXPECT_EQ(csv_rows(path).batch(3).to_vector()[0][0].to_vector<std::string>(),
            (std::vector<std::string>{"Big Joe", "3", "a \"", "4", "Ann", "5"}));
}

}  // namespace
}  // namespace weft::data
