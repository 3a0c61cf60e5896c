#include "recording/pcap_handles.h"

#include <pcap/pcap.h>

namespace rdmad::recording {

void PcapCloser::operator()(pcap* handle) const { pcap_close(handle); }

void PcapCloser::operator()(pcap_dumper* dumper) const { pcap_dump_close(dumper); }

}  // namespace rdmad::recording
