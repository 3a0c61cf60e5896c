#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "base/gid.h"

namespace rdmad::recording {

// Joins the IPv4 and IPv6 fragments of a capture, in at most 64 MiB.
class Reassembler {
 public:
  struct Fragment {
    // Nothing unless `packet` is a well-formed fragment that is all there.
    static std::optional<Fragment> Of(std::span<const std::byte> packet);
    // With a header as if there were no other.
    std::vector<std::byte> AsPacket() const;

    Gid source;
    Gid destination;
    uint32_t id = 0;
    uint8_t protocol = 0;
    uint32_t offset = 0;
    bool is_last = false;
    // Without options and extensions.
    std::span<const std::byte> header;
    std::span<const std::byte> bytes;
  };

  // Returns the IP packet that this completes, which is valid until the next call. Of a datagram,
  // it is the first fragment that says whether it `is_wanted`.
  std::optional<std::span<const std::byte>> Add(uint32_t interface, const Fragment& fragment,
                                                bool is_wanted);

  // The datagrams that lack a fragment, but for those that were not wanted.
  uint64_t incomplete_count() const;
  // Those whose fragments filled them, and cannot be trusted to be of one datagram.
  uint64_t misjoined_count() const { return misjoined_; }

 private:
  using Key = std::tuple<uint32_t, Gid, Gid, uint32_t>;

  struct Partial {
    Key key;
    // The count of fragments when it last got one.
    uint64_t touched = 0;
    bool is_wanted = true;
    std::vector<std::byte> bytes;
    // The pieces that have come, as their ends by their offsets.
    std::map<uint32_t, uint32_t> pieces;
    size_t filled = 0;
    bool has_last = false;
    // The offset of the piece that came last, and the order of those so far.
    uint32_t latest = 0;
    bool ascends = true;
    bool descends = true;
    // It is kept a while, since a mirror port may show its last piece again.
    bool is_joined = false;

    bool Takes(const Fragment& fragment) const;
    void Put(const Fragment& fragment);
    bool IsOneDatagram(std::span<const std::byte> packet) const;
    bool is_missed() const { return is_wanted && !is_joined; }
  };
  using Place = std::list<Partial>::iterator;

  void Abandon(Place place);

  // The least recently touched first.
  std::list<Partial> partials_;
  std::map<Key, Place> places_;
  std::vector<std::byte> joined_;
  uint64_t fragment_count_ = 0;
  uint64_t abandoned_ = 0;
  uint64_t misjoined_ = 0;
};

}  // namespace rdmad::recording
