#include "base/drops.h"

#include <algorithm>

namespace rdmad {
namespace {

using enum DropReason::Loss;

constexpr DropReason kDropReasons[] = {
    {Drop::kAccessDenied, "access_denied", kUnlessReliable,
     "create the region with remote_write or remote_read"},
    {Drop::kBadChecksum, "bad_checksum", kAlways,
     "look for corruption on the way, and at how the sender computes its checksums"},
    {Drop::kBadIcrc, "bad_icrc", kUnlessReliable,
     "look for NAT on the way and for a sender that leaves out the ICRC or \"don't fragment\", or "
     "set options.icrc"},
    {Drop::kBypassedNic, "bypassed_nic", kAlways,
     "send from another host, or capture with the soft engine"},
    {Drop::kDiscarded, "discarded", kAlways, "stop the sender before a stop, reset or delete"},
    {Drop::kDuplicate, "duplicate", kNever,
     "the peer misses our acknowledgements, or has restarted and needs a reset here"},
    {Drop::kFragment, "fragment", kAlways,
     "raise the MTU on the whole path, or send smaller datagrams"},
    {Drop::kInvalidRequest, "invalid_request", kUnlessReliable,
     "give both sides the same MTU, and use no atomics"},
    {Drop::kMalformed, "malformed", kUnlessReliable, "look at what else sends to this port"},
    {Drop::kMissingPacket, "missing_packet", kAlways, "look for loss or reordering in the network"},
    {Drop::kNoReceivePosted, "no_receive_posted", kUnlessReliable,
     "speed up the slowest lossless reader, or raise slot_count"},
    {Drop::kNotConnected, "not_connected", kUnlessReliable,
     "connect the endpoint before its peer sends"},
    {Drop::kOutOfRange, "out_of_range", kUnlessReliable,
     "check the peer's addresses against the region's iova and size"},
    {Drop::kOutOfSequence, "out_of_sequence", kUnlessReliable,
     "look for loss in the network, and if nothing arrives check remote.psn"},
    {Drop::kReaderBlocking, "reader_blocking", kAlways,
     "a reader held every slot; speed it up or delete it, or raise slot_count"},
    {Drop::kSendFailed, "send_failed", kUnlessReliable,
     "check the route to the peer, and the firewall"},
    {Drop::kSocketOverflow, "socket_overflow", kUnlessReliable,
     "raise net.core.rmem_max and --socket-buffer, and give the worker a CPU of its own"},
    {Drop::kTooLarge, "too_large", kUnlessReliable, "create the endpoint with a larger slot_bytes"},
    {Drop::kUnexpectedResponse, "unexpected_response", kNever,
     "it is harmless after a reset; otherwise check the PSN that the peer was given"},
    {Drop::kUnknownPage, "unknown_page", kAlways, "check options.page_bits and region.page_count"},
    {Drop::kUnknownQpn, "unknown_qpn", kUnlessReliable,
     "give the sender this endpoint's present QPN"},
    {Drop::kUnsupportedOpcode, "unsupported_opcode", kUnlessReliable,
     "give both sides the same transport"},
    {Drop::kWrongDestination, "wrong_destination", kNever,
     "it was for no destination of this endpoint, so nothing needs doing"},
    {Drop::kWrongPartitionKey, "wrong_partition_key", kUnlessReliable, "set options.partition_key"},
    {Drop::kWrongRkey, "wrong_rkey", kUnlessReliable, "give the peer the region's rkey"},
    {Drop::kWrongSource, "wrong_source", kUnlessReliable,
     "connect the endpoint to the address that the peer sends from"},
    {Drop::kCongestionNotification, "congestion_notification", kNever,
     "the peer sees congestion, which the soft engine does not heed; send more slowly"},
    {Drop::kIncompleteImage, "incomplete_image", kAlways,
     "it lacked packets; look for their loss, or set image.incomplete to keep such images"},
    {Drop::kLatePacket, "late_packet", kAlways,
     "its image was closed already; raise image.window or image.timeout"},
    {Drop::kMisfitPacket, "misfit_packet", kAlways,
     "it has no place in the image; `rdmactl doctor` names the field, so check that against the "
     "profile and its parameters"},
    {Drop::kStrayPacket, "stray_packet", kAlways,
     "its frame number is far from the others', or its place has other bytes; look for a second "
     "sender, and for corruption"},
    {Drop::kUnmatchedPacket, "unmatched_packet", kAlways,
     "it is not what the profile describes; `rdmactl doctor` names the field"},
};

static_assert(std::ranges::all_of(kDropReasons,
                                  [](const DropReason& reason) {
                                    return &reason - kDropReasons == static_cast<int>(reason.drop);
                                  }),
              "the rows are in the order of the enum");

}  // namespace

std::span<const DropReason> AllDropReasons() { return kDropReasons; }

const DropReason& ReasonOf(Drop drop) { return kDropReasons[static_cast<int>(drop)]; }

}  // namespace rdmad
