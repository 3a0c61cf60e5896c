#include "config/reader.h"

#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "config/field_text.h"
#include "tests/matchers/matchers.h"

namespace rdmad::config {
namespace {

using ::testing::HasSubstr;

constexpr const char* kClean = R"(workers:
  cpus: [0]
  spin: 50us
endpoints:
  - name: cam
    transport: UC
    slot_bytes: 4194304
    readers: [disk]
    options:
      huge_pages: "OFF"
      on_demand_paging: true
      channel_bits: "7:0"
    remote:
      qpn: 66
      gid: "::1"
)";

std::string ErrorOf(const std::string& text, const ReadOptions& options = {}) {
  return std::string(Parse(text, "f.yaml", options).status().message());
}

TEST(ConfigReader, FillsTheRequestsOfTheApi) {
  const v1::Config config = Need(Parse(kClean, "")).config;
  EXPECT_EQ(config.workers().spin().nanos(), 50'000);
  EXPECT_EQ(config.endpoints(0).ShortDebugString(),
            "create { name: \"cam\" transport: UC slot_bytes: 4194304 options { huge_pages: OFF "
            "on_demand_paging: true channel_bits: \"7:0\" } readers: \"disk\" } "
            "connect { name: \"cam\" remote { qpn: 66 gid: \"::1\" } }");
}

TEST(ConfigReader, GivesTheSameForFilesAsPeopleSaveThem) {
  const std::string clean = Need(Parse(kClean, "")).config.DebugString();
  std::vector<std::string> files = {std::string("\xef\xbb\xbf") + kClean,
                                    std::string("---\n") + kClean + "...\n", "\xff\xfe"};
  for (const char c : std::string(kClean)) files.back() += {c, '\0'};
  for (const auto& [from, to] :
       std::vector<std::pair<const char*, const char*>>{{"\n", "\r\n"},
                                                        {"\n", "\r"},
                                                        {"\n", "  # note\n\n"},
                                                        {"66", "0x42"},
                                                        {"66", "'66'"},
                                                        {"4194304", "4MiB"},
                                                        {"4194304", "4 MiB"},
                                                        {"4194304", "4096 kib"},
                                                        {"UC", "uc"},
                                                        {"\"OFF\"", "off"},
                                                        {"true", "Yes"},
                                                        {"\"7:0\"", "7:0"},
                                                        {"[disk]", "disk"},
                                                        {"50us", "50 us"},
                                                        {"50us", "0.00005s"},
                                                        {"slot_bytes", "slotBytes"}}) {
    files.push_back(absl::StrReplaceAll(kClean, {{from, to}}));
  }
  for (const std::string& file : files) {
    EXPECT_EQ(Need(Parse(file, "")).config.DebugString(), clean) << file;
  }
}

TEST(ConfigReader, MergesAnAnchorUnderTheOwnKeys) {
  const v1::Config config = Need(Parse(R"(endpoints:
  - &first {name: a, slot_count: 8, readers: [x], peer: {target: "h:1"}}
  - {readers: [y], <<: *first, name: b})",
                                       ""))
                                .config;
  EXPECT_EQ(config.endpoints(1).ShortDebugString(),
            "create { name: \"b\" slot_count: 8 readers: \"y\" } connect { name: \"b\" peer { "
            "target: \"h:1\" in_background: true } }");
}

TEST(ConfigReader, ErrorsGiveFileLineAndKey) {
  for (
      const auto& [from, to, error] : std::vector<std::array<const char*, 3>>{
          {"slot_bytes", "slot_byte",
           R"(f.yaml:7: endpoints[0]: there is no key "slot_byte" here; did you mean slot_bytes?)"},
          {"slot_bytes", "mtu", "did you mean options.mtu_bytes?"},
          {"slot_bytes", "region_bytes", "did you mean region.size_bytes?"},
          {"workers", "tls_cert", "did you mean tls.cert_file?"},
          {"workers", "listen", "did you mean listeners?"},
          {"workers", "workers.spin",
           R"(put "spin" on a line of its own, indented under "workers")"},
          {"transport: UC", "peer: h:1", "like `target: ...`"},
          {"workers", "zzz", "there are listeners, insecure"},
          {"4194304", "4K", R"(f.yaml:7: endpoints[0].slot_bytes: "4K" could be 4KiB)"},
          {"66", "066", "f.yaml:14: endpoints[0].remote.qpn: \"066\" could be decimal or hex"},
          {"66", "0x100000000", "from 0 to 4294967295"},
          {" 66", "", "f.yaml:14: endpoints[0].remote.qpn: it has no value"},
          {"66", "[1]", "one value belongs here"},
          {"UC", "ud", "give rc or uc or udp"},
          {"disk", "\"a\\e[2J\"", R"(readers[0]: "a\x1b[2J" is not UTF-8, or has a control)"},
          {"transport: UC", "name: two", "f.yaml:6: endpoints[0].name: it is given twice"},
          {"transport: UC", "dial: x", "f.yaml:13: endpoints[0].remote: an endpoint has one of"},
          {"name: cam", "slot_count: 2", "f.yaml:5: endpoints[0]: name is missing"},
          {"endpoints:", "endpoints:\n  - name: cam",
           "f.yaml:6: endpoints[1].name: name \"cam\" is an earlier"},
          {"endpoints:", "---\nendpoints:", "f.yaml:5: a second document"},
          {"[disk]", "[disk", "indent it with spaces"}}) {
    EXPECT_THAT(ErrorOf(absl::StrReplaceAll(kClean, {{from, to}})), HasSubstr(error));
  }
  EXPECT_THAT(ErrorOf(","), HasSubstr("f.yaml:1"));
}

TEST(ConfigReader, ALaterErrorIsLaidAtTheFieldThatItIsAbout) {
  const Origins origins = Need(Parse(kClean, "f.yaml")).origins;
  const auto blame = [&](const char* field) {
    const absl::Status error = WithContext("cam", InvalidField(field, "disk is odd"));
    return std::string(origins.Blame("endpoints[0]", error).message());
  };
  EXPECT_THAT(blame("options.huge_pages"),
              HasSubstr("f.yaml:10: endpoints[0].options.huge_pages: "));
  EXPECT_THAT(blame("readers[0]"), HasSubstr("f.yaml:8: endpoints[0].readers[0]: "));
  EXPECT_THAT(blame("options.qpn"), HasSubstr("f.yaml:9: endpoints[0].options: "));
  EXPECT_EQ(blame(""), "f.yaml:5: endpoints[0]: cam: disk is odd");
}

TEST(ConfigReader, BoundsNestingAndWhatAliasesStandFor) {
  EXPECT_THAT(ErrorOf("group: " + std::string(100'000, '[')), HasSubstr("more than 16 deep"));
  EXPECT_THAT(ErrorOf(kClean, {.most_depth = 3}), HasSubstr("--max-config-depth"));
  EXPECT_THAT(ErrorOf("&a {<<: *a}"), HasSubstr("with its aliases it nests"));
  EXPECT_THAT(ErrorOf("&a {<<: [&b {<<: [&c {group: g}, *c, *c, *c, *c]}, *b, *b, *b, *b]}",
                      {.most_bytes = 100}),
              HasSubstr("--max-config-bytes"));
}

TEST(ConfigReader, KnowsEveryTypeOfFieldThatAConfigHas) {
  v1::Config config;
  std::vector<std::unique_ptr<google::protobuf::Message>> made;
  std::vector<google::protobuf::Message*> left = {&config};
  while (!left.empty()) {
    google::protobuf::Message& message = *left.back();
    left.pop_back();
    for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
      const auto* field = message.GetDescriptor()->field(i);
      if (IsScalar(*field)) {
        EXPECT_FALSE(absl::IsInternal(SetScalar(message, *field, "0"))) << field->name();
        EXPECT_TRUE(!field->is_repeated() || field->cpp_type() == field->CPPTYPE_STRING ||
                    field->cpp_type() == field->CPPTYPE_UINT64);
      } else {
        // A message of its own, since the arms of a oneof destroy each other.
        auto* factory = google::protobuf::MessageFactory::generated_factory();
        left.push_back(
            made.emplace_back(factory->GetPrototype(field->message_type())->New()).get());
      }
    }
  }
}

}  // namespace
}  // namespace rdmad::config
