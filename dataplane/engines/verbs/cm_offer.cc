#include "dataplane/engines/verbs/cm_offer.h"

#include <endian.h>

#include <bit>
#include <cstring>

namespace rdmad::verbs {
namespace {

constexpr std::array<char, 8> kOfferMagic = {'r', 'd', 'm', 'a', 'd', 0, 0, 1};

// Big-endian. Without a region the last three are 0.
struct OfferLayout {
  std::array<char, 8> magic;
  uint32_t max_message_bytes;
  uint32_t rkey;
  uint64_t iova;
  uint64_t region_bytes;
};

}  // namespace

CmOffer EncodeOffer(const Address& own) {
  return std::bit_cast<CmOffer>(OfferLayout{kOfferMagic, htobe32(own.max_message_bytes.value_or(0)),
                                            htobe32(own.rkey.value_or(0)), htobe64(own.iova),
                                            htobe64(own.region_bytes.value_or(0))});
}

void DecodeOffer(std::span<const std::byte> private_data, Address& remote) {
  OfferLayout offer{};
  if (private_data.size() < sizeof(offer)) return;
  std::memcpy(&offer, private_data.data(), sizeof(offer));
  if (offer.magic != kOfferMagic) return;
  if (offer.max_message_bytes != 0) remote.max_message_bytes = be32toh(offer.max_message_bytes);
  if (offer.region_bytes == 0) return;
  remote.rkey = be32toh(offer.rkey);
  remote.iova = be64toh(offer.iova);
  remote.region_bytes = be64toh(offer.region_bytes);
}

}  // namespace rdmad::verbs
