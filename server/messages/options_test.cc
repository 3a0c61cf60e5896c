#include "server/messages/options.h"

#include "config/field_text.h"
#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

// It fails for a field that ForEachOption lacks.
TEST(Options, EachFieldReachesTheDataPlaneAndComesBack) {
  const google::protobuf::Descriptor& type = *v1::Options::descriptor();
  v1::Options given;
  for (int i = 0; i < type.field_count(); ++i) {
    const google::protobuf::FieldDescriptor& field = *type.field(i);
    std::string text = std::to_string(100 + i);
    if (field.type() == field.TYPE_BOOL) text = field.has_presence() ? "false" : "true";
    if (field.type() == field.TYPE_STRING) text = std::to_string(i % 16 + 8) + ":4";
    if (field.type() == field.TYPE_MESSAGE) text += "ms";
    if (field.type() == field.TYPE_ENUM) text = field.enum_type()->value(2)->name();
    ASSERT_OK(config::SetScalar(given, field, text)) << field.name();
  }
  EndpointConfig config;
  ASSERT_OK(ParseOptions(given, config));
  EXPECT_EQ(OptionsAskedFor(config).DebugString(), given.DebugString());
  EXPECT_EQ(std::tuple(config.huge_pages, config.icrc),
            std::tuple(HugePages::kPreferred, IcrcPolicy::kCount));
}

}  // namespace
}  // namespace rdmad
