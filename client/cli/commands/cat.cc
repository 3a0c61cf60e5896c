#include <array>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/reading.h"
#include "client/cli/commands/stream_mark.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "client/cli/support/terminal.h"

namespace rdmad::cli {
namespace {

constexpr const char* kUsualReader = "cat";

struct CatFlags {
  std::string name;
  SubscribeOptions subscribe;
  bool skip = false;
};

// Writes one pushed stream to standard output.
class Joiner {
 public:
  Joiner(const Client& client, const CatFlags& flags, Subscription& subscription)
      : client_(client), flags_(flags), subscription_(subscription) {}

  absl::Status Run() {
    absl::Status outcome;
    while (outcome.ok() && !ended_) outcome = Step();
    // Before the handles go, so that a named reader keeps what belongs to the next stream.
    subscription_.Close().IgnoreError();
    if (skipped_ > 0) std::cerr << absl::StrFormat("note: skipped %d frames\n", skipped_);
    if (outcome.ok() || next_number_ == 0) return outcome;
    return WithContext(absl::StrFormat("the stream is cut short after %d bytes", byte_count_),
                       outcome);
  }

 private:
  absl::Status Step() {
    absl::StatusOr<Subscription::Batch> batch = subscription_.NextBatch(SIZE_MAX, kReadTimeout);
    if (absl::IsOutOfRange(batch.status())) return absl::AbortedError("the endpoint was stopped");
    RDMAD_RETURN_IF_ERROR(batch.status());
    frames_ = std::move(batch->frames);
    if (frames_.empty()) return next_number_ > 0 ? CheckConnection() : absl::OkStatus();

    absl::Status outcome;
    size_t taken = 0;
    for (; taken < frames_.size() && !ended_; ++taken) {
      if (flags_.skip && next_number_ == 0 && !StartsPush(frames_[taken])) {
        ++skipped_;
        continue;
      }
      outcome = CheckFollows(frames_[taken]);
      if (!outcome.ok()) break;
      outcome = Take(frames_[taken]);
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      return SystemError(errno, "cannot write to standard output");
    }
    if (!frames_.front().intact()) {
      return absl::AbortedError("the reader was deleted, or another client has taken it over");
    }
    for (size_t i = 0; i < taken; ++i) frames_[i].Release();
    return outcome;
  }

  static bool IsPushed(const FrameHandle& frame) {
    return frame->immediate && frame->kind == v1::Frame::MESSAGE;
  }
  static bool StartsPush(const FrameHandle& frame) {
    return IsPushed(frame) && StreamMark::Of(*frame->immediate).is_first;
  }

  absl::Status CheckFollows(const FrameHandle& frame) const {
    const StreamMark mark = StreamMark::Of(frame->immediate.value_or(0));
    if (next_number_ == 0 && !StartsPush(frame)) {
      return absl::FailedPreconditionError(absl::StrFormat(
          "frame %d is not the start of a push; %s--skip discards frames up to the next start",
          frame->sequence,
          flags_.subscribe.reader.empty()
              ? "start cat first, or create the endpoint with --reader=cat; "
              : ""));
    }
    if (!IsPushed(frame)) return absl::DataLossError("a frame that is not push's came in between");
    if (next_number_ > 0 && mark.is_first) return absl::DataLossError("another push has begun");
    if (const uint64_t due = next_number_ % StreamMark::kNumbers; mark.number != due) {
      return absl::DataLossError(
          absl::StrFormat("message %d came where %d was due; UC loses messages, and RC does not",
                          mark.number, due));
    }
    if (frame->integrity == v1::Frame::DAMAGED) return absl::DataLossError("a frame is damaged");
    return absl::OkStatus();
  }

  absl::Status Take(const FrameHandle& frame) {
    if (const auto bytes = frame.payload(); !bytes.empty()) {
      byte_count_ += std::fwrite(bytes.data(), 1, bytes.size(), stdout);
    }
    ++next_number_;
    next_sequence_ = frame->sequence + 1;
    const StreamMark mark = StreamMark::Of(*frame->immediate);
    ended_ = mark.is_end || mark.is_abort;
    return mark.is_abort ? absl::AbortedError("push was interrupted, or could not read its input")
                         : absl::OkStatus();
  }

  // A push ends with its connection, and cannot say so.
  absl::Status CheckConnection() const {
    RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint, client_.GetEndpoint(flags_.name));
    const bool is_up = endpoint.error().empty() && endpoint.first_sequence() < next_sequence_;
    if (is_up || endpoint.stats().frame_count() > next_sequence_) return absl::OkStatus();
    return absl::UnavailableError("the connection " + (endpoint.error().empty()
                                                           ? "was reset"
                                                           : "broke: " + endpoint.error()));
  }

  const Client& client_;
  const CatFlags& flags_;
  Subscription& subscription_;
  std::vector<FrameHandle> frames_;
  uint64_t next_number_ = 0;
  uint64_t next_sequence_ = 0;
  uint64_t byte_count_ = 0;
  uint64_t skipped_ = 0;
  bool ended_ = false;
};

absl::Status RunCat(const Session& session, CatFlags flags) {
  RDMAD_RETURN_IF_ERROR(CheckNoTerminal(STDOUT_FILENO));
  std::signal(SIGPIPE, SIG_IGN);
  static std::array<char, 256 << 10> buffer;
  std::setvbuf(stdout, buffer.data(), _IOFBF, buffer.size());
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint, session.client.GetEndpoint(flags.name));
  std::string& reader = flags.subscribe.reader;
  if (reader.empty() &&
      std::ranges::count(endpoint.readers(), kUsualReader, &v1::Reader::name) > 0) {
    reader = kUsualReader;
  }
  RDMAD_ASSIGN_OR_RETURN(const auto subscription, Attach(session, flags.name, flags.subscribe));
  const uint64_t unread = endpoint.stats().frame_count();
  if (unread > 0 && (reader.empty() || subscription->attachment().reader_is_new())) {
    std::cerr << absl::StrFormat(
        "note: the %d frames so far are not read; an endpoint created with --reader=cat keeps "
        "them\n",
        unread);
  }
  std::cerr << "reading " + flags.name + "\n";
  return Joiner(session.client, flags, *subscription).Run();
}

}  // namespace

Command CatCommand() {
  const auto flags = std::make_shared<CatFlags>();
  return {
      "cat",
      "Write what one `push` sends into an endpoint to standard output",
      {
          NameArgument([=](auto& name) { flags->name = name; }),
          ReaderFlag("A named reader, so that push may start first (default: cat, if it exists)",
                     [=](auto& reader) { flags->subscribe.reader = reader; }),
          Switch("--skip", "Discard what comes before the start of a push",
                 [=] { flags->skip = true; }),
          CreateReaderFlag([=] { flags->subscribe.create_reader = true; }),
          RestartTimeoutFlag([=](auto time) { flags->subscribe.restart_timeout = time; }),
          InStreamFlag([=] { flags->subscribe.payloads = SubscribeOptions::Payloads::kInStream; }),
      },
      [=](const Session& session) { return RunCat(session, *flags); }};
}

}  // namespace rdmad::cli
