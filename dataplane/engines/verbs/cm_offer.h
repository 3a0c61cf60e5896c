// The private data of an rdma_cm request or reply, in which two rdmads tell each other what rdma_cm
// itself does not: the largest message, and the region. Other programs pass over it.
#pragma once

#include <array>
#include <span>

#include "base/address.h"

namespace rdmad::verbs {

using CmOffer = std::array<std::byte, 32>;

CmOffer EncodeOffer(const Address& own);

// Leaves `remote` alone if `private_data` is another program's.
void DecodeOffer(std::span<const std::byte> private_data, Address& remote);

}  // namespace rdmad::verbs
