// Prints a line for each frame of an endpoint, until that is stopped.
//
// Usage: read_frames SERVER NAME READER
#include <rdmad/client.h>

#include <iostream>

absl::Status ReadFrames(const char* server, const char* name, const char* reader) {
  RDMAD_ASSIGN_OR_RETURN(const auto client, rdmad::Client::Create(server));
  RDMAD_ASSIGN_OR_RETURN(const auto frames, client->Subscribe(name, {.reader = reader}));
  while (true) {
    // The payload is the slot itself. It goes back to the sender when `frame` goes out of scope.
    RDMAD_ASSIGN_OR_RETURN(const rdmad::FrameHandle frame, frames->Next());
    uint64_t sum = 0;
    for (const std::byte byte : frame.payload()) sum += std::to_integer<uint8_t>(byte);
    std::cout << "frame " << frame->sequence << ": " << frame->length << " bytes, sum " << sum
              << "\n";
  }
}

int main(int argc, char** argv) {
  const absl::Status end = argc == 4 ? ReadFrames(argv[1], argv[2], argv[3])
                                     : absl::InvalidArgumentError("give SERVER NAME READER");
  if (absl::IsOutOfRange(end)) return 0;
  std::cerr << end.message() << "\n";
  return 1;
}
