// The Ethernet, IP and UDP headers, as a raw-packet queue pair or a pcap file gives them.
#include "base/udp_headers.h"
#include "tests/fuzz/require.h"

namespace rdmad::udp {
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
}  // namespace rdmad::udp

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, size_t size) {
  namespace udp = rdmad::udp;
  for (const auto parse : {udp::ParseEthernet, udp::ParseIp}) {
    udp::Inspect(parse({data, size}), {data, size});
  }
  return 0;
}
