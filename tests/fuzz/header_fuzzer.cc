// The Ethernet, IP and UDP headers, as a raw-packet queue pair or a pcap file gives them.
#include "dataplane/capture/headers.h"
#include "tests/fuzz/require.h"

namespace rdmad::capture {
namespace {

void Inspect(const Datagram& datagram, std::span<const std::byte> input) {
  if (datagram.verdict != Datagram::Verdict::kWhole) return;
  const std::span<const std::byte> payload = datagram.payload();
  Require(payload.data() > input.data() &&
          payload.data() + payload.size() <= input.data() + input.size());
  ChecksumsHold(datagram);
  std::vector<std::byte> rebuilt;
  BuildFrame(datagram.source, datagram.destination, payload, rebuilt);
  const Datagram again = ParseEthernet(rebuilt);
  Require(again.verdict == Datagram::Verdict::kWhole && ChecksumsHold(again) &&
          std::ranges::equal(again.payload(), payload));
}

}  // namespace
}  // namespace rdmad::capture

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, size_t size) {
  namespace capture = rdmad::capture;
  for (const auto parse : {capture::ParseEthernet, capture::ParseFromEtherType, capture::ParseIp}) {
    capture::Inspect(parse({data, size}), {data, size});
  }
  return 0;
}
