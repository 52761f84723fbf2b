#include "weft/summary_writer.h"

#include <cmath>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <thread>

#include "support/harness.h"
#include "weft/io.h"

namespace weft::test {
namespace {

/// A record is its length, a checksum, an event and another checksum.
std::vector<std::string> events_in(const std::string& path) {
  const std::string bytes = io::read_bytes(path);
  std::vector<std::string> events;
  for (std::uint64_t at = 0, length = 0; at < bytes.size(); at += length + 16) {
    std::memcpy(&length, &bytes[at], sizeof length);
    events.push_back(bytes.substr(at + 12, length));
  }
  return events;
}

/// A reader that stands at the field that these numbers lead to.
protozero::pbf_reader field_at(const std::string& message, const std::vector<int>& path) {
  protozero::pbf_reader reader(message);
  for (const int& number : path) {
    if (!reader.next(number)) throw Error("no field " + std::to_string(number));
    if (&number != &path.back()) reader = reader.get_message();
  }
  return reader;
}

TEST(SummaryWriter, WritesEventsThatTensorBoardReads) {
  const TempDir dir;
  const io::SummaryWriter writer(dir / "logs");
  writer.scalar("loss", 0.25F, 7, "How wrong");
  writer.histogram("w", tensor({0.0F, 1.0F, 3.0F, 4.0F, 4.0F, NAN}), 8, 2);
  writer.flush();

  EXPECT_NE(writer.path().find("/logs/events.out.tfevents."), std::string::npos);
  // Every event file starts with the length 24 and this masked CRC-32C of it.
  EXPECT_EQ(io::read_bytes(writer.path()).substr(0, 12), std::string("\x18\0\0\0\0\0\0\0\xA3\x7F\x4B\x22", 12));
  const std::vector<std::string> events = events_in(writer.path());
  ASSERT_EQ(events.size(), 3);
  EXPECT_EQ(field_at(events[0], {3}).get_string(), "brain.Event:2");
  EXPECT_EQ(field_at(events[1], {2}).get_int64(), 7);
  EXPECT_EQ(field_at(events[1], {5, 1, 1}).get_string(), "loss");
  EXPECT_EQ(field_at(events[1], {5, 1, 2}).get_float(), 0.25F);
  EXPECT_EQ(field_at(events[2], {5, 1, 9, 1, 1}).get_string(), "histograms");
  const auto rows = field_at(events[2], {5, 1, 8, 6}).get_packed_double();
  EXPECT_EQ(std::vector<double>(rows.begin(), rows.end()), (std::vector<double>{0, 2, 2, 2, 4, 3}));
}

TEST(SummaryWriter, ThreadsShareAFileThatTheLastCopyCloses) {
  const TempDir dir;
  std::string path;
  {
    const io::SummaryWriter writer(dir / "");
    path = writer.path();
    const auto write = [writer] {
      for (int step = 0; step < 200; ++step) writer.scalar("x", 1, step);
    };
    const std::jthread first(write), second(write);
  }
  EXPECT_EQ(events_in(path).size(), 401);
}

}  // namespace
}  // namespace weft::test
