#include <fcntl.h>
#include <poll.h>

#include <condition_variable>
#include <iostream>
#include <memory>
#include <mutex>

#include "absl/strings/str_format.h"
#include "base/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/reading.h"
#include "client/cli/commands/stream_mark.h"
#include "client/cli/output/json.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "client/cli/support/terminal.h"
#include "dataplane/endpoint_config.h"
#include "recording/file.h"

namespace rdmad::cli {
namespace {

constexpr uint64_t kLargestPushedMessage = 1 << 20;
// A request has at most so many messages, and unless it has only one, so many bytes.
constexpr uint64_t kMessagesPerRequest = 1024;
constexpr uint64_t kBytesPerRequest = 256 << 10;
constexpr std::chrono::seconds kTimeToTellPeer{2};
constexpr std::chrono::seconds kStallWorthNote{2};

struct PushFlags {
  std::string name;
  std::string path = "-";
  std::optional<uint64_t> message_bytes;
  uint64_t generation = 0;
};

class Pusher {
 public:
  Pusher(MessageStream& stream, uint64_t message_bytes)
      : stream_(stream),
        message_bytes_(message_bytes),
        buffer_(message_bytes *
                std::clamp<uint64_t>(kBytesPerRequest / message_bytes, 1, kMessagesPerRequest)) {}

  absl::Status Run(int input, const std::string& input_name, const Interrupt& interrupt) {
    absl::Status copied = Copy(input, input_name, interrupt);
    v1::SendStreamRequest last;
    Add(last, {}, {.is_end = copied.ok(), .is_abort = !copied.ok()});
    // An input that fails at once is no reason to end the reader.
    if (copied.ok() || byte_count_ > 0) stream_.Write(std::move(last)).IgnoreError();
    RDMAD_RETURN_IF_ERROR(stream_.Finish());
    return copied;
  }

  uint64_t byte_count() const { return byte_count_; }

 private:
  absl::Status Copy(int input, const std::string& input_name, const Interrupt& interrupt) {
    while (!interrupt.happened() && !stream_.progress().ended) {
      pollfd ready{.fd = input, .events = POLLIN};
      if (poll(&ready, 1, kReadTimeout.count()) <= 0) continue;
      // What a pipe has goes at once, whether or not it fills a message.
      const ssize_t got = read(input, buffer_.data(), buffer_.size());
      if (got == 0 && !interrupt.happened()) return absl::OkStatus();
      if (got < 0 && errno != EINTR && errno != EAGAIN) {
        return SystemError(errno, "cannot read " + input_name);
      }
      if (got > 0) RDMAD_RETURN_IF_ERROR(Send({buffer_.data(), static_cast<size_t>(got)}));
    }
    return absl::CancelledError();
  }

  absl::Status Send(std::string_view bytes) {
    v1::SendStreamRequest batch;
    for (size_t at = 0; at < bytes.size(); at += message_bytes_) {
      Add(batch, bytes.substr(at, message_bytes_), {});
    }
    byte_count_ += bytes.size();
    return stream_.Write(std::move(batch));
  }

  void Add(v1::SendStreamRequest& batch, std::string_view bytes, StreamMark mark) {
    mark.is_first = message_count_ == 0;
    mark.number = message_count_++;
    v1::SendStreamRequest::Message& message = *batch.add_messages();
    message.set_payload(std::string(bytes));
    message.set_immediate(mark.immediate());
  }

  MessageStream& stream_;
  const uint64_t message_bytes_;
  std::vector<char> buffer_;
  uint64_t message_count_ = 0;
  uint64_t byte_count_ = 0;
};

// Says once that the peer takes nothing, which may last for ever and is no failure.
void NoteStall(const std::stop_token& stop, const MessageStream& stream) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  while (true) {
    const MessageStream::Progress before = stream.progress();
    if (never.wait_for(lock, stop, kStallWorthNote, [&] { return stop.stop_requested(); })) return;
    if (before.written > before.acknowledged &&
        stream.progress().acknowledged == before.acknowledged)
      break;
  }
  std::cerr << "note: waiting for the peer, whose readers may hold every slot; run `cat` there\n";
}

uint64_t UsualMessageBytes(const v1::Endpoint& endpoint) {
  // A peer that has not said what it takes is taken to have the default slots.
  const uint64_t most = endpoint.remote().max_message_bytes() == 0
                            ? EndpointConfig::kDefaultSlotBytes
                            : kLargestPushedMessage;
  return endpoint.has_remote() ? std::min<uint64_t>(endpoint.max_send_bytes(), most) : most;
}

absl::Status RunPush(const Session& session, const PushFlags& flags) {
  const bool is_file = flags.path != "-";
  const std::string input_name = is_file ? recording::QuotePath(flags.path) : "standard input";
  if (!is_file) RDMAD_RETURN_IF_ERROR(CheckNoTerminal(STDIN_FILENO));
  const UniqueFd input(is_file ? open(flags.path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC)
                               : dup(STDIN_FILENO));
  if (!input.valid()) return SystemError(errno, "cannot open " + input_name);
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint,
                         session.client.GetEndpoint(flags.name, flags.generation));
  if (endpoint.has_remote() && flags.message_bytes > endpoint.max_send_bytes()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("--message-bytes is %d, and the two sides allow %d; give less",
                        *flags.message_bytes, endpoint.max_send_bytes()));
  }

  const auto stream = session.client.SendStream(flags.name, flags.generation);
  const Clock::time_point start = Clock::now();
  Pusher pusher(*stream, flags.message_bytes.value_or(UsualMessageBytes(endpoint)));
  const Interrupt interrupt([&] {
    // A peer that takes nothing more cannot be told.
    const Clock::time_point limit = Clock::now() + kTimeToTellPeer;
    while (!stream->progress().ended && Clock::now() < limit)
      std::this_thread::sleep_for(kReadTimeout);
    stream->Cancel();
  });
  const std::jthread notes(NoteStall, std::cref(*stream));
  const absl::Status pushed = pusher.Run(input.get(), input_name, interrupt);
  if (absl::IsCancelled(pushed) && interrupt.happened()) {
    return absl::CancelledError(absl::StrFormat(
        "interrupted after %d messages that were acknowledged", stream->progress().acknowledged));
  }
  RDMAD_RETURN_IF_ERROR(pushed);
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  const uint64_t messages = stream->progress().acknowledged;
  if (session.json) {
    Json summary;
    summary["messageCount"] = messages;
    summary["byteCount"] = pusher.byte_count();
    summary["seconds"] = Seconds(elapsed);
    std::cout << summary.dump() << "\n";
  } else {
    std::cout << absl::StrFormat("pushed %d bytes in %d messages, in %.2f s\n", pusher.byte_count(),
                                 messages, elapsed.count());
  }
  return absl::OkStatus();
}

}  // namespace

Command PushCommand() {
  const auto flags = std::make_shared<PushFlags>();
  return {"push",
          "Send a file or standard input out through an endpoint, for `cat` at its peer",
          {
              NameArgument([=](auto& name) { flags->name = name; }),
              PathFlag("PATH", "Default: -, which is standard input",
                       [=](auto& path) { flags->path = path; }),
              BytesFlag("--message-bytes", "Default: the most that the peer takes, up to 1MiB",
                        {1, kLargestPushedMessage}, [=](auto n) { flags->message_bytes = n; }),
              GenerationFlag([=](auto n) { flags->generation = n; }),
          },
          [=](const Session& session) { return RunPush(session, *flags); }};
}

}  // namespace rdmad::cli
