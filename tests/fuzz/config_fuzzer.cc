#include "config/reader.h"
#include "tests/fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const auto document = rdmad::config::Parse(
      {data, size}, "f", {.most_bytes = 64 << 10, .takes_lone_endpoint = size % 2 == 0});
  rdmad::RequirePrintable(document.status());
  if (document.ok()) {
    // This fails for a string that is not UTF-8.
    rdmad::Require(rdmad::v1::Config().ParseFromString(document->config.SerializeAsString()));
  } else {
    rdmad::Require(document.status().message().substr(0, 2) == "f:");
  }
  return 0;
}
