// Whatever a parser of addresses takes must read the same when it is written out again.
#include "base/address.h"
#include "base/bit_field.h"
#include "base/destination.h"
#include "base/network.h"
#include "base/socket_address.h"
#include "base/text.h"
#include "tests/fuzz/require.h"

namespace rdmad {
namespace {

template <typename T>
void TryRoundTrip(std::string_view text, absl::StatusOr<T> (*parse)(std::string_view),
                  std::string (T::*print)() const) {
  const absl::StatusOr<T> value = parse(text);
  RequirePrintable(value.status());
  if (!value.ok()) return;
  const absl::StatusOr<T> again = parse((*value.*print)());
  Require(again.ok() && (*again.*print)() == (*value.*print)());
}

void TryAll(std::string_view text) {
  TryRoundTrip(text, Address::FromText, &Address::ToText);
  for (const auto print : {&Gid::ToString, &Gid::ToIpString, &Gid::ToHex}) {
    TryRoundTrip(text, Gid::Parse, print);
  }
  TryRoundTrip(text, SocketAddress::Parse, &SocketAddress::ToString);
  TryRoundTrip(text, Network::Parse, &Network::ToString);
  TryRoundTrip(text, BitField::Parse, &BitField::ToString);
  RequirePrintable(ParseBytes(text).status());
  RequirePrintable(ParseDuration(text).status());
  const absl::StatusOr<std::vector<Destination>> run = Destination::Parse(text);
  RequirePrintable(run.status());
  if (!run.ok()) return;
  RequirePrintable(CheckDestinations(*run));
  const absl::StatusOr<std::vector<Destination>> last = Destination::Parse(run->back().ToString());
  Require(last.ok() && *last == std::vector{run->back()});
}

}  // namespace
}  // namespace rdmad

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  rdmad::TryAll({data, size});
  return 0;
}
