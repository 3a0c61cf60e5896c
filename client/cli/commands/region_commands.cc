// The commands that move bytes of a region: write and read for the peer's, load and dump for the
// endpoint's own.
#include <sys/stat.h>
#include <unistd.h>

#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/range.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/output/json.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/terminal.h"

namespace rdmad::cli {
namespace {

// What goes through gRPC in one call.
constexpr uint64_t kPieceBytes = 1 << 20;

struct MoveFlags {
  std::string name;
  std::optional<uint64_t> local_offset;
  uint64_t remote_offset = 0;
  std::optional<uint64_t> length;
  std::optional<uint32_t> immediate;
  uint64_t generation = 0;
};

// Fills `room` from standard input, unless that ends first.
absl::StatusOr<size_t> ReadInput(std::span<std::byte> room) {
  size_t filled = 0;
  while (filled < room.size()) {
    const ssize_t got = read(STDIN_FILENO, &room[filled], room.size() - filled);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return SystemError(errno, "cannot read standard input");
    filled += std::max<ssize_t>(got, 0);
  }
  return filled;
}

// How much standard input has left, if it is a file.
std::optional<uint64_t> InputBytes() {
  struct stat info {};
  if (fstat(STDIN_FILENO, &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  return std::max<off_t>(info.st_size - lseek(STDIN_FILENO, 0, SEEK_CUR), 0);
}

absl::Status CheckFits(uint64_t offset, uint64_t length, uint64_t size) {
  if (RangeFits(offset, length, size)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%d bytes at offset %d go past the end of the region of %d bytes; give a range within it",
      length, offset, size));
}

absl::Status PrintMoved(const Session& session, std::string_view verb, uint64_t bytes) {
  std::cout << (session.json ? Json{{"byteCount", bytes}}.dump()
                             : absl::StrFormat("%s %d bytes", verb, bytes))
            << "\n";
  return absl::OkStatus();
}

absl::Status After(uint64_t bytes, std::string_view verb, const absl::Status& failure) {
  return bytes == 0 ? failure
                    : WithContext(absl::StrFormat("%s %d bytes, and then", verb, bytes), failure);
}

absl::Status WriteInput(const Session& session, const MoveFlags& flags, v1::WriteRequest request) {
  RDMAD_RETURN_IF_ERROR(CheckNoTerminal(STDIN_FILENO));
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint,
                         session.client.GetEndpoint(flags.name, flags.generation));
  if (const uint64_t size = endpoint.remote().region_bytes(); size != 0) {
    RDMAD_RETURN_IF_ERROR(CheckFits(flags.remote_offset, InputBytes().value_or(0), size));
  }
  request.set_generation(endpoint.generation());
  const auto next_piece = []() -> absl::StatusOr<std::string> {
    std::string piece(kPieceBytes, '\0');
    RDMAD_ASSIGN_OR_RETURN(const size_t size, ReadInput(std::as_writable_bytes(std::span(piece))));
    piece.resize(size);
    return piece;
  };
  // One piece ahead, to know the last.
  RDMAD_ASSIGN_OR_RETURN(std::string ahead, next_piece());
  uint64_t written = 0;
  do {
    request.set_payload(std::exchange(ahead, {}));
    RDMAD_ASSIGN_OR_RETURN(ahead, next_piece());
    request.set_remote_offset_bytes(flags.remote_offset + written);
    if (ahead.empty() && flags.immediate) request.set_immediate(*flags.immediate);
    if (const auto done = session.client.Write(request); !done.ok()) {
      return After(written, "wrote", done.status());
    }
    written += request.payload().size();
  } while (!ahead.empty());
  return PrintMoved(session, "wrote", written);
}

absl::Status RunWrite(const Session& session, const MoveFlags& flags) {
  v1::WriteRequest request;
  request.set_name(flags.name);
  if (!flags.length && !flags.local_offset) return WriteInput(session, flags, request);
  if (!flags.length || !flags.local_offset) {
    return UsageError(
        "give both --local-offset and --length for bytes of the region, or neither for standard "
        "input");
  }
  request.set_generation(flags.generation);
  request.set_local_offset_bytes(*flags.local_offset);
  request.set_length_bytes(*flags.length);
  request.set_remote_offset_bytes(flags.remote_offset);
  if (flags.immediate) request.set_immediate(*flags.immediate);
  RDMAD_ASSIGN_OR_RETURN(const v1::WriteResponse response, session.client.Write(request));
  return PrintMoved(session, "wrote", response.length_bytes());
}

absl::Status RunRead(const Session& session, const MoveFlags& flags) {
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint,
                         session.client.GetEndpoint(flags.name, flags.generation));
  const uint64_t length = *flags.length;
  v1::ReadRequest request;
  request.set_name(flags.name);
  request.set_generation(endpoint.generation());
  if (flags.local_offset) {
    request.set_local_offset_bytes(*flags.local_offset);
    request.set_remote_offset_bytes(flags.remote_offset);
    request.set_length_bytes(length);
    RDMAD_RETURN_IF_ERROR(session.client.Read(request).status());
    return PrintMoved(session, "read", length);
  }
  RDMAD_RETURN_IF_ERROR(CheckNoTerminal(STDOUT_FILENO));
  if (const uint64_t size = endpoint.remote().region_bytes(); size != 0) {
    RDMAD_RETURN_IF_ERROR(CheckFits(flags.remote_offset, length, size));
  }
  for (uint64_t done = 0; done < length && std::cout; done += request.length_bytes()) {
    request.set_remote_offset_bytes(flags.remote_offset + done);
    request.set_length_bytes(std::min(length - done, kPieceBytes));
    const absl::StatusOr<v1::ReadResponse> response = session.client.Read(request);
    if (!response.ok()) return After(done, "read", response.status());
    std::cout << response->payload();
  }
  return absl::OkStatus();
}

absl::Status RunLoad(const Session& session, const MoveFlags& flags) {
  RDMAD_RETURN_IF_ERROR(CheckNoTerminal(STDIN_FILENO));
  RDMAD_ASSIGN_OR_RETURN(const auto region,
                         session.client.MapRegion(flags.name, /*writable=*/true));
  const uint64_t offset = flags.local_offset.value_or(0);
  RDMAD_RETURN_IF_ERROR(CheckFits(offset, InputBytes().value_or(0), region->bytes().size()));
  RDMAD_ASSIGN_OR_RETURN(const size_t loaded, ReadInput(region->bytes().subspan(offset)));
  std::byte more{};
  RDMAD_ASSIGN_OR_RETURN(const size_t excess, ReadInput({&more, 1}));
  if (excess == 0) return PrintMoved(session, "loaded", loaded);
  return After(loaded, "loaded",
               absl::OutOfRangeError("the region was full; make it larger, or load less"));
}

absl::Status RunDump(const Session& session, const MoveFlags& flags) {
  RDMAD_RETURN_IF_ERROR(CheckNoTerminal(STDOUT_FILENO));
  RDMAD_ASSIGN_OR_RETURN(const auto region, session.client.MapRegion(flags.name));
  const std::span<const std::byte> bytes = region->bytes();
  const uint64_t offset = flags.local_offset.value_or(0);
  const uint64_t length = flags.length.value_or(bytes.size() - std::min(offset, bytes.size()));
  RDMAD_RETURN_IF_ERROR(CheckFits(offset, length, bytes.size()));
  std::cout.write(reinterpret_cast<const char*>(bytes.data() + offset),
                  static_cast<std::streamsize>(length));
  return absl::OkStatus();
}

}  // namespace

std::vector<Command> RegionCommands() {
  const auto flags = std::make_shared<MoveFlags>();
  const auto with_flags = [=](absl::Status (*run)(const Session&, const MoveFlags&)) {
    return [=](const Session& session) { return run(session, *flags); };
  };
  const auto local_offset = [=](std::string flag, std::string help) {
    return BytesFlag(std::move(flag), std::move(help), kAny64,
                     [=](auto n) { flags->local_offset = n; });
  };
  const auto length = [=](std::string help, bool required) {
    Flag flag =
        BytesFlag("--length", std::move(help), kPositive64, [=](auto n) { flags->length = n; });
    flag.required = required;
    return flag;
  };
  const Flag name = NameArgument([=](auto& text) { flags->name = text; });
  const Flag remote_offset = BytesFlag("--remote-offset", "Into the peer's region (default: 0)",
                                       kAny64, [=](auto n) { flags->remote_offset = n; });
  const Flag offset = local_offset("--offset", "Into the region (default: 0)");
  const Flag generation = GenerationFlag([=](auto n) { flags->generation = n; });
  return {
      {"write",
       "WRITE standard input, or part of an endpoint's region, into its peer's region",
       {name, remote_offset,
        local_offset("--local-offset", "Take the bytes from here in its own region"),
        length("With --local-offset", false),
        NumberFlag("--immediate", "Make a frame at the peer once all is there", {},
                   [=](auto n) { flags->immediate = n; }),
        generation},
       with_flags(RunWrite)},
      {"read",
       "READ from the region of an endpoint's peer, to standard output or into its own region",
       {name, remote_offset, length("How much", true),
        local_offset("--local-offset", "Put the bytes here in its own region"), generation},
       with_flags(RunRead)},
      {"load",
       "Copy standard input into an endpoint's own region, on this host",
       {name, offset},
       with_flags(RunLoad)},
      {"dump",
       "Copy an endpoint's own region to standard output, on this host",
       {name, offset, length("Default: to the end", false)},
       with_flags(RunDump)},
  };
}

}  // namespace rdmad::cli
