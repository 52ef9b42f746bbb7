#include <array>
#include <optional>

#include "benchmarks/wide/inputs.hpp"

// Saving and reading rows. Iskra syncs what it saves to disk, and DuckDB does not.
namespace bench::wide {
namespace {

struct Sale {
  static constexpr std::array field_names{"id", "item", "price", "note"};

  std::int64_t id;
  std::string item;
  double price;
  std::optional<std::string> note;
};

using Sales = iskra::Rdd<Sale>;

Sales load_sales(iskra::Context& context, std::int64_t rows) {
  return loaded(context.range(0, rows, 1, 8).map([](std::int64_t i) {
    return Sale{i, "item " + std::to_string(i * 7919 % 100'003), static_cast<double>(i * 31 % 99'991) / 100,
                i % 4 == 0 ? std::optional<std::string>("says \"fine\", mostly") : std::nullopt};
  }));
}

std::string sales_sql(std::int64_t rows) {
  return fmt::format(
      "CREATE TABLE t AS SELECT i id, 'item ' || (i * 7919 % 100003) item, (i * 31 % 99991) / 100 price, "
      "if(i % 4 = 0, 'says \"fine\", mostly', NULL) note FROM range({}) r(i);",
      rows);
}

std::string digest_sales(const Sales& sales) {
  return digest(sales, [](const Sale& sale) {
    return weight(sale.id) + weight(sale.item) + (sale.price > 500 ? 1 : 0) +
           (sale.note ? weight(*sale.note) : 0);
  });
}

std::string digest_sales_sql(std::string_view from) {
  return digest_sql("(id & 1023) + strlen(item) + (price > 500)::INT + coalesce(strlen(note), 0)", from);
}

struct Format {
  std::string name;
  std::string copy_options;
  std::string reader;  ///< DuckDB's function, then the options that follow the path.
  std::string reader_options;
  void (*save)(const Sales&, const std::string& directory, iskra::Compression);
  Sales (*read)(iskra::Context&, const std::string& directory);
  /// Whether DuckDB reads Iskra's files. If not, it has a format of its own for the same purpose.
  bool is_shared = true;
};

void add_format(Suite& suite, const Format& format, std::int64_t rows,
                iskra::Compression compression = iskra::Compression::none,
                const std::string& compressor = "") {
  const std::string name = compressor.empty() ? format.name : format.name + "_" + compressor;
  const std::string ours = suite.directory + "/rows-" + name;
  const std::string theirs = ours + "-duckdb";
  const std::string copy =
      fmt::format("COPY t TO '{}' ({}, PER_THREAD_OUTPUT, OVERWRITE{});", theirs, format.copy_options,
                  compressor.empty() ? "" : ", COMPRESSION " + compressor);
  const auto read_sql = [&](const std::string& files) {
    return digest_sales_sql(fmt::format("{}('{}'{}{})", format.reader, files, format.reader_options,
                                        compressor.empty() ? "" : ", compression=" + compressor));
  };
  const auto read = [=](iskra::Context& context) -> Job {
    return [=, &context] { return digest_sales(format.read(context, ours)); };
  };
  suite.cases.push_back(
      {"save/" + name, {sales_sql(rows), copy, read_sql(theirs + "/*")}, [=](iskra::Context& context) {
         const auto save = [=, sales = load_sales(context, rows)] {
           format.save(sales, ours, compression);
           return std::string();
         };
         return Jobs{.iskra = save, .check = read(context)};
       }});
  suite.cases.push_back({"read/" + name,
                         format.is_shared ? Sql{"", read_sql(ours + "/part-*")}
                                          : Sql{sales_sql(rows) + copy, read_sql(theirs + "/*")},
                         [=](iskra::Context& context) {
                           format.save(load_sales(context, rows), ours, compression);
                           return Jobs{read(context)};
                         }});
}

}  // namespace

void add_row_files(Suite& suite) {
  using iskra::Compression;
  using iskra::Context;
  constexpr auto replace = iskra::SaveMode::replace;
  const std::string columns =
      ", columns={'id': 'BIGINT', 'item': 'VARCHAR', 'price': 'DOUBLE', 'note': 'VARCHAR'}";
  const Format csv{"csv",
                   "FORMAT csv",
                   "read_csv",
                   columns + ", auto_detect=false, header=true, quote='\"', escape='\"'",
                   [](const Sales& sales, const std::string& to, Compression how) {
                     sales.save_as_csv_file(to, {replace, how});
                   },
                   [](Context& context, const std::string& from) { return context.csv_file<Sale>(from); }};
  const Format json{
      "json_lines",
      "FORMAT json",
      "read_json",
      columns + ", format='newline_delimited'",
      [](const Sales& sales, const std::string& to, Compression how) {
        sales.save_as_json_lines_file(to, {replace, how});
      },
      [](Context& context, const std::string& from) { return context.json_lines_file<Sale>(from); }};
  const Format objects{
      "objects",
      "FORMAT parquet, COMPRESSION uncompressed",
      "read_parquet",
      "",
      [](const Sales& sales, const std::string& to, Compression how) {
        sales.save_as_object_file(to, {replace, how});
      },
      [](Context& context, const std::string& from) { return context.object_file<Sale>(from); },
      false};
  const std::int64_t rows = suite.rows / 2;
  add_format(suite, csv, rows);
  add_format(suite, csv, rows / 4, Compression::gzip, "gzip");
  add_format(suite, csv, rows, Compression::zstd, "zstd");
  add_format(suite, json, rows);
  add_format(suite, objects, rows);

  // Both write the rows to disk once, and read them from there.
  const std::string kept = suite.directory + "/rows-kept";
  const Sql keep{sales_sql(rows),
                 fmt::format("COPY t TO '{}-duckdb' ({}); {}", kept, objects.copy_options,
                             digest_sales_sql(fmt::format("read_parquet('{}-duckdb')", kept)))};
  const auto add_keeping = [&](const std::string& name, void (*mark)(const Sales&)) {
    suite.cases.push_back({name, keep, [=](Context& context) {
                             context.set_checkpoint_dir(kept);
                             return Jobs{[mark, sales = load_sales(context, rows)] {
                               const Sales copy = sales.coalesce(sales.num_partitions());
                               mark(copy);
                               copy.count();
                               return digest_sales(copy);
                             }};
                           }});
  };
  add_keeping("save/checkpoint", [](const Sales& sales) { sales.checkpoint(); });
  add_keeping("save/persist_on_disk",
              [](const Sales& sales) { sales.persist(iskra::StorageLevel::disk_only); });

  const std::string text = suite.directory + "/rows-text";
  suite.cases.push_back(
      {"save/text",
       {sales_sql(rows),
        fmt::format("COPY (SELECT id, item FROM t) TO '{}-duckdb' (FORMAT csv, DELIMITER '\t', HEADER false, "
                    "PER_THREAD_OUTPUT, OVERWRITE)",
                    text),
        fmt::format("SELECT sum(size) FROM read_blob('{}-duckdb/*')", text)},
       [=](Context& context) {
         const auto save = [=, sales = load_sales(context, rows)] {
           sales.map([](const Sale& sale) {
                  return std::pair{sale.id, std::string_view(sale.item)};
                })
               .save_as_text_file(text, {replace});
           return std::string();
         };
         const auto size = [=, &context] {
           return std::to_string(
               context.text_file(text).map([](std::string_view line) { return weight(line) + 1; }).sum());
         };
         return Jobs{.iskra = save, .check = size};
       }});
}

}  // namespace bench::wide
