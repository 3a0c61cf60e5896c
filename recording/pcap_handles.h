// Owning handles for libpcap's objects.
#pragma once

#include <memory>

struct pcap;
struct pcap_dumper;

namespace rdmad::recording {

struct PcapCloser {
  void operator()(pcap* handle) const;
  void operator()(pcap_dumper* dumper) const;
};

using PcapHandle = std::unique_ptr<pcap, PcapCloser>;
using DumperHandle = std::unique_ptr<pcap_dumper, PcapCloser>;

}  // namespace rdmad::recording
