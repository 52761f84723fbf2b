#include <chrono>

#include "core/secrets.h"
#include "io/loopback_server.h"
#include "io/sample_model.h"
#include "io/url.h"

namespace weft::test {
namespace {

bool holds_text(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

/// A web site with a model of three shards under /m.
class Http : public testing::Test {
 protected:
  Http() { io::save(sample_model(7), site / "m", {.shard_bytes = 2500}); }

  std::string serve_file(const HttpRequest& request) const {
    const std::string path = site / request.target.substr(1, request.target.find('?') - 1);
    return std::filesystem::exists(path) ? http_answer(200, io::read_bytes(path)) : http_answer(404, "<html>");
  }

  const TempDir site;
  const std::function<std::string(const HttpRequest&)> files = [this](const auto& request) {
    return serve_file(request);
  };
  const io::HttpOptions with_token = {.headers = {{"Authorization", "Bearer abc"}}};
};

TEST_F(Http, LoadsWithHeadersQueryAndProgress) {
  const LoopbackServer server(files);
  std::vector<double> progress;
  const io::LoadOptions options{.http = with_token, .on_progress = [&](double done) { progress.push_back(done); }};
  EXPECT_EQ(stamp_of(io::load(server.url("/m/model.json?v=2"), options)), 7);
  EXPECT_EQ(server.requests().size(), 4);
  for (const HttpRequest& request : server.requests()) {
    EXPECT_TRUE(request.target.ends_with("?v=2") && holds_text(request.head, "Authorization: Bearer abc\r\n"))
        << request.head;
  }
  ASSERT_GE(progress.size(), 3);
  EXPECT_TRUE(std::is_sorted(progress.begin(), progress.end()));
  EXPECT_EQ(progress.back(), 1);
  EXPECT_EQ(stamp_of(io::load(server.url("/m/"))), 7);
}

TEST_F(Http, RetriesWhatMayPass) {
  const std::string cut_short = http_answer(200, "0123456789").substr(0, http_answer(200, "0123456789").size() - 5);
  for (const std::string& fault : {http_answer(503), http_answer(429), cut_short, std::string()}) {
    int calls = 0;
    const LoopbackServer server([&](const HttpRequest& request) { return ++calls == 2 ? fault : serve_file(request); });
    EXPECT_EQ(stamp_of(io::load(server.url("/m/model.json"))), 7) << fault;
    EXPECT_EQ(server.requests().size(), 5) << fault;
  }
}

TEST_F(Http, GivesUpAndSaysWhy) {
  const LoopbackServer failing([](const HttpRequest&) { return http_answer(500); });
  EXPECT_TRUE(throws([&] { io::load(failing.url("/m.json?token=1"), {.http = {.retries = 1}}); },
                     "/m.json: the server answered with HTTP status 500 (2 attempts)"));
  const LoopbackServer server(files);
  std::filesystem::remove(site / "m/group1-shard2of3.bin");
  EXPECT_TRUE(
      throws([&] { io::load(server.url("/m/")); }, "group1-shard2of3.bin: the server answered with HTTP status 404"));
  EXPECT_EQ(server.requests().size(), 3);
  site.write("m/group1-shard2of3.bin", "<!doctype html><title>App</title>");
  EXPECT_TRUE(throws([&] { io::load(server.url("/m/")); }, "group1-shard2of3.bin: this is a web page"));
}

TEST_F(Http, TimesOutOnASilentServer) {
  const LoopbackServer server([](const HttpRequest&) { return LoopbackServer::kSilence; });
  EXPECT_TRUE(throws([&] { io::read_bytes(server.url("/x"), {.timeout_seconds = 0.2, .retries = 0}); }, "timed out"));
}

TEST_F(Http, StopsADownloadPastTheLimit) {
  const KeepSettings keep;
  set_limits({.file_bytes = 100});
  for (const std::string& answer :
       {http_answer(200, std::string(200, 'x')), "HTTP/1.0 200 OK\r\n\r\n" + std::string(200, 'x')}) {
    const LoopbackServer server([&](const HttpRequest&) { return answer; });
    EXPECT_TRUE(throws([&] { io::read_bytes(server.url("/x")); }, "exceeds the limit of 100 bytes"));
  }
}

TEST_F(Http, FollowsRedirectsButKeepsHeadersAtHome) {
  const LoopbackServer mirror(files);
  const LoopbackServer home([&](const HttpRequest& request) {
    const std::string to = request.target == "/loop"   ? "/loop"
                           : request.target == "/file" ? "file://" + site / "m/model.json"
                                                       : mirror.url(request.target);
    return http_answer(302, "", "Location: " + to + "\r\n");
  });
  EXPECT_EQ(stamp_of(io::load(home.url("/m/model.json"), {.http = with_token})), 7);
  for (const HttpRequest& request : mirror.requests()) EXPECT_FALSE(holds_text(request.head, "Bearer"));
  EXPECT_TRUE(throws([&] { io::load(home.url("/loop")); }, "more than 20 redirects"));
  EXPECT_TRUE(throws([&] { io::load(home.url("/file")); }, "which is not HTTP"));
}

TEST_F(Http, AModelReachesNoOtherHostOrFolderUnlessAllowed) {
  const LoopbackServer server(files);
  const LoopbackServer other(files);
  const std::string secret = site.write("w.bin", "12345678");
  for (const std::string& shard : std::vector<std::string>{other.url("/w.bin"), "../w.bin", "%2e%2e/w.bin", "..\\w.bin",
                                                           "/w.bin", server.url("/m/../w.bin"), "file://" + secret}) {
    site.write("m/model.json", model_naming(shard));
    EXPECT_TRUE(throws([&] { io::load(server.url("/m/model.json")); }, "outside the model's folder")) << shard;
  }
  EXPECT_TRUE(throws([&] { io::load(server.url("/m/"), {.allow_outside_shards = true}); }, "not an HTTP address"));

  const std::string local = site.write("m/model.json", model_naming(other.url("/w.bin")));
  EXPECT_TRUE(throws([&] { io::load(local); }, "outside the model's folder"));
  EXPECT_TRUE(other.requests().empty());
  EXPECT_EQ(io::load(server.url("/m/"), {.http = with_token, .allow_outside_shards = true}).weights.size(), 1);
  EXPECT_FALSE(holds_text(other.requests().at(0).head, "Bearer"));
}

TEST_F(Http, ShardsFollowTheNamedServersRedirectsWithoutItsHeaders) {
  const LoopbackServer other(files);
  const LoopbackServer home([&](const HttpRequest& request) {
    if (request.target.ends_with(".json")) return serve_file(request);
    return http_answer(302, "", "Location: " + other.url(request.target) + "\r\n");
  });
  EXPECT_EQ(stamp_of(io::load(home.url("/m/"), {.http = with_token})), 7);
  EXPECT_EQ(other.requests().size(), 3);
  for (const HttpRequest& request : other.requests()) EXPECT_FALSE(holds_text(request.head, "Bearer"));
}

TEST_F(Http, APasswordStaysAtHomeAndOutOfMessages) {
  const LoopbackServer other(files);
  const LoopbackServer home([&](const HttpRequest& request) {
    return http_answer(302, "", "Location: " + other.url(request.target) + "\r\n");
  });
  const auto with = [&](const std::string& user, const std::string& path) { return home.url(path).insert(7, user); };
  EXPECT_EQ(stamp_of(io::load(with("me:hush@", "/m/"))), 7);
  for (const HttpRequest& request : home.requests()) EXPECT_TRUE(holds_text(request.head, "Basic bWU6aHVzaA=="));
  for (const HttpRequest& request : other.requests()) EXPECT_FALSE(holds_text(request.head, "Basic"));
  EXPECT_TRUE(throws([&] { io::load(with("me:hush@", "/none.json?key=hush")); }, home.url("/none.json: the server")));
  EXPECT_TRUE(throws([&] { io::load_tensor(with("hush@", "/m/model.json?key=hush")); }, home.url("/m/model.json: ")));
}

TEST(Url, LosesItsSecretsInText) {
  for (const std::string user : {"", "me:hush@", "hush@", "me:hu@sh@", "me:hu/sh@", "me:hu#s?h@", "me:hu sh@"}) {
    EXPECT_EQ(without_secrets("'https://" + user + "host:8/a?k=hush': gone"), "'https://host:8/a': gone") << user;
  }
  for (const char* plain : {"https://host/@scope/a", "http://[::1]:8/a@2", "http://host:8: me@host", "store://a?b"}) {
    EXPECT_EQ(without_secrets(plain), plain);
  }
}

TEST(Url, HasOneOriginInAnySpelling) {
  for (const char* url : {"https://host", "HTTPS://Host:443/a", "https://me:hush@host/a?b", "https://host#@other"}) {
    EXPECT_EQ(io::origin_of(url), "https://host") << url;
  }
  EXPECT_EQ(io::origin_of("http://[::1]:8/a"), "http://[::1]:8");
  EXPECT_TRUE(throws([] { io::origin_of("http://me:hu/sh@host/a"); }, "http://host/a: this is not a valid URL"));
  EXPECT_TRUE(throws([] { io::origin_of("http://host:x/a?k=hu sh"); }, "http://host:x/a: this is not a valid URL"));
}

TEST(Url, ASiblingKeepsTheQuery) {
  EXPECT_EQ(io::sibling("http://host/m/model.json?v=1", "a b:1.bin"), "http://host/m/a%20b:1.bin?v=1");
  EXPECT_EQ(io::sibling("http://host/m/model.json?v=1", "w.bin?v=2"), "http://host/m/w.bin?v=2");
  EXPECT_EQ(io::sibling("http://host", "w.bin"), "http://host/w.bin");
  EXPECT_EQ(io::sibling("http://host/m/model.json", ""), "http://host/m/");
}

TEST(Url, APageOnTfHubStandsForItsModelFile) {
  for (const std::string end : {"", "/", "/model.json", "/model.json?tfjs-format=file"}) {
    EXPECT_EQ(io::hub_model_url("https://tfhub.dev/a/1" + end), "https://tfhub.dev/a/1/model.json?tfjs-format=file");
  }
  EXPECT_EQ(io::hub_model_url("https://host/a/1"), "https://host/a/1");
}

TEST_F(Http, ObeysRetryAfter) {
  std::vector<std::chrono::steady_clock::time_point> times;
  const LoopbackServer server([&](const HttpRequest&) {
    times.push_back(std::chrono::steady_clock::now());
    return times.size() == 1 ? http_answer(429, "", "Retry-After: 1\r\n") : http_answer(200, "done");
  });
  EXPECT_EQ(io::read_bytes(server.url("/x")), "done");
  EXPECT_EQ(server.requests().size(), 2);
  EXPECT_GE(times.at(1) - times.at(0), std::chrono::seconds(1));
  const LoopbackServer closed([](const HttpRequest&) { return http_answer(503, "", "Retry-After: 3600\r\n"); });
  EXPECT_TRUE(throws([&] { io::read_bytes(closed.url("/x")); }, "503, and asks to try again in 3600 seconds"));
  EXPECT_EQ(closed.requests().size(), 1);
}

TEST_F(Http, TakesABodyOfAnUnknownEncodingAsItIs) {
  const LoopbackServer server(
      [](const HttpRequest&) { return http_answer(200, "text", "Content-Encoding: utf-8\r\n"); });
  EXPECT_EQ(io::read_bytes(server.url("/x")), "text");
}

TEST_F(Http, AnUploadIsSentOnce) {
  const struct {
    std::string answer;
    std::string error;
    std::string next;
  } cases[] = {
      {http_answer(504), "status 504", ""},
      {http_answer(429, "", "Retry-After: 1\r\n"), "status 429", ""},
      {"", "the request failed", ""},
      {http_answer(303, "", "Location: /done\r\n"), "", ""},
      {http_answer(302, "", "Location: /done\r\n"), "", "GET /done"},
      {http_answer(302, "", "Location: /up/\r\n"), "the address has moved", ""},
      {http_answer(301, "", "Location: /new\r\n"), "the address has moved", ""},
      {http_answer(307, "", "Location: /new\r\n"), "", "POST /new"},
  };
  for (const auto& row : cases) {
    const LoopbackServer server(
        [&](const HttpRequest& request) { return request.target == "/up" ? row.answer : http_answer(200); });
    const auto save = [&] { io::save(sample_model(), server.url("/up")); };
    if (row.error.empty()) {
      save();
    } else {
      EXPECT_TRUE(throws(save, row.error));
    }
    EXPECT_EQ(server.requests().size(), row.next.empty() ? 1 : 2) << row.answer;
    EXPECT_TRUE(server.requests().back().head.starts_with(row.next)) << row.answer;
  }
}

TEST_F(Http, SavesAsTfjsPostsAModel) {
  const LoopbackServer server([](const HttpRequest&) { return http_answer(201); });
  double progress = 0;
  io::save(sample_model(), server.url("/upload"),
           {.http = with_token, .on_progress = [&](double done) { progress = done; }});
  const HttpRequest request = server.requests().at(0);
  EXPECT_TRUE(request.head.starts_with("POST /upload") && holds_text(request.head, "multipart/form-data"));
  for (const std::string& part : std::vector<std::string>{
           R"(name="model.json"; filename="model.json")", R"(name="model.weights.bin"; filename="model.weights.bin")",
           R"("paths":["./model.weights.bin"])", io::encode_weights(sample_model().weights).data}) {
    EXPECT_TRUE(holds_text(request.body, part));
  }
  EXPECT_EQ(progress, 1);
}

TEST_F(Http, AHeaderStaysOneHeader) {
  const LoopbackServer server(files);
  EXPECT_TRUE(throws([&] { io::read_bytes(server.url("/x"), {.headers = {{"A", "1\r\nB: 2"}}}); }, "line break"));
  EXPECT_TRUE(server.requests().empty());
}

}  // namespace
}  // namespace weft::test
