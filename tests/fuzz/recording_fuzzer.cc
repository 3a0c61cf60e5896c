// The input is the length of an index in two bytes, the index, and the data file. With no index,
// that is read as a packet capture too.
#include <unistd.h>

#include <fstream>

#include "recording/pcap_reader.h"
#include "recording/reader.h"
#include "tests/fuzz/require.h"

namespace rdmad::recording {
namespace {

struct Files {
  ~Files() {
    unlink(data.c_str());
    unlink(index.c_str());
  }

  const std::string data = "/dev/shm/rdmad_fuzzer." + std::to_string(getpid());
  const std::string index = data + ".idx";
};

void ReadAll(const Path& path, bool read_payloads, size_t data_bytes) {
  const auto reader = Reader::Open(RogueFormat(), path, read_payloads);
  RequirePrintable(reader.status());
  if (!reader.ok()) return;
  // Each frame has a header of 8 bytes, and no byte is given twice.
  for (size_t used = 0;;) {
    const auto frame = (*reader)->Next();
    RequirePrintable(frame.status());
    if (!frame.ok() || !*frame) return;
    used += 8 + (*frame)->payload.size();
    Require(used <= data_bytes);
  }
}

void ReadAsCapture(const Path& path) {
  const auto reader = PcapReader::Open(path, "");
  RequirePrintable(reader.status());
  if (!reader.ok()) return;
  while (const auto packet = (*reader)->Next()) Require(packet->payload.size() <= UINT16_MAX);
  RequirePrintable((*reader)->Verdict());
}

void Try(std::string_view input) {
  if (input.size() < 2) return;
  const size_t index_bytes = static_cast<uint8_t>(input[0]) | static_cast<uint8_t>(input[1]) << 8;
  const std::string_view index = input.substr(2, index_bytes);
  const std::string_view data = input.substr(2 + index.size());
  const Files files;
  std::ofstream(files.data) << data;
  if (index.empty()) ReadAsCapture(files.data);
  if (!index.empty()) std::ofstream(files.index) << index;
  for (const bool read_payloads : {false, true}) ReadAll(files.data, read_payloads, data.size());
}

}  // namespace
}  // namespace rdmad::recording

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  rdmad::recording::Try({data, size});
  return 0;
}
