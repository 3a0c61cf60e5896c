#include "dataplane/engines/verbs/cm_offer.h"

#include "tests/matchers/matchers.h"

namespace rdmad::verbs {
namespace {

TEST(CmOffer, IsReadOnlyIfItIsWholeAndOurs) {
  const Address own{.max_message_bytes = 9000, .rkey = 0, .iova = 1ULL << 40, .region_bytes = 5};
  CmOffer offer = EncodeOffer(own);
  const auto decoded = [](std::span<const std::byte> bytes) {
    Address remote;
    DecodeOffer(bytes, remote);
    return std::tuple(remote.max_message_bytes, remote.rkey, remote.iova, remote.region_bytes);
  };
  EXPECT_EQ(decoded(offer),
            std::tuple(own.max_message_bytes, own.rkey, own.iova, own.region_bytes));
  EXPECT_EQ(decoded(EncodeOffer({})), decoded({}));
  EXPECT_EQ(decoded(std::span(offer).first(31)), decoded({}));
  offer[0] = std::byte{'x'};
  EXPECT_EQ(decoded(offer), decoded({}));
}

}  // namespace
}  // namespace rdmad::verbs
