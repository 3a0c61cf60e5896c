#include "ring/event_writer.h"

#include <algorithm>
#include <bit>

namespace rdmad::ring {

EventWriter::EventWriter(const View& view) : view_(view), end_(view.header->event_end.load()) {
  Header& header = *view.header;
  const uint64_t begun = header.events_begun.load();
  const uint64_t oldest = begun - std::min<uint64_t>(begun, view.shape().event_capacity);
  // Those after frames that were never published have been told to nobody.
  while (end_ > oldest && view.event(end_ - 1).sequence.load() > header.end.load()) --end_;
  header.event_end.store(end_);
  first_open_ = end_;
  if (end_ <= oldest) return;

  sequence_ = view.event(end_ - 1).sequence.load();
  lost_total_ = lost_earlier_ = view.event(end_ - 1).lost_earlier.load();
  for (; first_open_ > oldest && view.event(first_open_ - 1).sequence.load() == sequence_;
       --first_open_) {
    const EventEntry& entry = view.event(first_open_ - 1);
    lost_total_ += entry.lost_count.load();
    causes_[entry.cause.load() % kMostCauses].entry_end = first_open_;
  }
  for (const Text& text : std::span(view.texts, Text::kCount)) {
    last_text_ = std::max(last_text_, text.number.load());
  }
}

void EventWriter::Add(uint64_t sequence, const News& news) {
  constexpr auto kRelease = std::memory_order_release;
  Header& header = *view_.header;
  if (std::exchange(sequence_, sequence) != sequence) {
    first_open_ = end_;
    lost_earlier_ = lost_total_;
  }
  lost_total_ += news.lost_count;

  Cause& cause = causes_[news.cause];
  const bool text_varies = news.kind == EventKind::kFailed || news.kind == EventKind::kBlocked;
  // One that is half way round is written again, so that it outlasts this entry's readers.
  if (text_varies || cause.text == 0 || last_text_ - cause.text >= Text::kCount / 2) {
    cause.text = WriteText(news);
  }

  const bool is_new = cause.entry_end <= first_open_;
  if (is_new) {
    cause.entry_end = end_ + 1;
    header.events_begun.store(std::max(end_ + 1, header.events_begun.load()), kRelease);
  }
  EventEntry& entry = view_.event(cause.entry_end - 1);
  if (is_new) {
    entry.sequence.store(sequence, kRelease);
    entry.lost_earlier.store(lost_earlier_, kRelease);
    entry.kind.store(news.kind, kRelease);
    entry.cause.store(news.cause, kRelease);
    entry.is_first.store(end_ == first_open_, kRelease);
  }
  entry.text.store(cause.text, kRelease);
  entry.time_ns.store(news.time_ns, kRelease);
  entry.certainty.store(is_new ? news.certainty : std::max(news.certainty, entry.certainty.load()),
                        kRelease);
  entry.lost_count.store((is_new ? 0 : entry.lost_count.load()) + news.lost_count, kRelease);
  entry.repeat_count.store((is_new ? 0 : entry.repeat_count.load()) + 1, kRelease);
  if (is_new) header.event_end.store(++end_, kRelease);

  if (news.kind == EventKind::kFailed) header.failure.store(cause.entry_end, kRelease);
  if (news.kind == EventKind::kReset || news.kind == EventKind::kDaemonRestarted) {
    header.failure.store(0, kRelease);
  }
  (is_new || news.kind != EventKind::kDropped ? has_news_ : has_more_) = true;
}

uint32_t EventWriter::WriteText(const News& news) {
  std::array<char, Text::kBytes> bytes{};
  size_t used = news.reason.copy(bytes.data(), bytes.size() / 4) + 1;
  for (const std::string_view part : news.text) {
    used += part.copy(&bytes[used], bytes.size() - 1 - used);
  }
  if (++last_text_ == 0) ++last_text_;
  Text& text = view_.texts[last_text_ % Text::kCount];
  text.number.store(0, std::memory_order_release);
  const auto words = std::bit_cast<std::array<uint64_t, Text::kBytes / 8>>(bytes);
  for (size_t i = 0; i < words.size(); ++i)
    text.words[i].store(words[i], std::memory_order_release);
  text.number.store(last_text_, std::memory_order_release);
  return last_text_;
}

bool EventWriter::Announce() {
  has_news_ = has_more_ = false;
  ++view_.header->news;
  return true;
}

}  // namespace rdmad::ring
