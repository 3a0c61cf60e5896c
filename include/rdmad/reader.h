// Reads an endpoint's frames from the daemon's shared memory, in C. docs/readers.md has an example.
// One thread at a time reads, and any may release or interrupt.
#ifndef RDMAD_READER_H_
#define RDMAD_READER_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C.

#define RDMAD_EXPORT __attribute__((visibility("default")))
#define RDMAD_FOREVER INT64_MAX

// The API's Frame and Event messages describe these four, and the members below.
enum { RDMAD_VERIFIED = 1, RDMAD_DAMAGED = 2, RDMAD_UNKNOWN = 3 };
enum { RDMAD_MESSAGE = 1, RDMAD_PAGE = 2, RDMAD_NOTICE = 3 };
enum {
  RDMAD_CONNECTED = 1,
  RDMAD_RESET = 2,
  RDMAD_FAILED = 3,
  RDMAD_DROPPED = 4,
  RDMAD_COUNTER_GAP = 5,
  RDMAD_SENDER_RESTARTED = 6,
  RDMAD_BLOCKED = 7,
  RDMAD_DAEMON_RESTARTED = 8
};
enum { RDMAD_EXACT = 1, RDMAD_ESTIMATED = 2, RDMAD_UNCOUNTED = 3 };

// What a read returns.
enum {
  RDMAD_OK = 0,
  // The endpoint is stopped or deleted, and all has been read.
  RDMAD_END = 1,
  // rdmad_reader_error says why. Every later read fails too.
  RDMAD_ERROR = -1
};

typedef struct rdmad_reader rdmad_reader;

// Zero it, and set what you need.
typedef struct rdmad_reader_options {
  // "HOST:PORT" or "unix:PATH" on this host. By default the variable RDMAD_SERVER, or else
  // 127.0.0.1:14791.
  const char* server;
  // A named reader, which keeps its frames when this process dies. By default an unnamed one.
  const char* reader;
  // Makes it even if its name is nearly that of another.
  int create_reader;
  // Skips frames rather than slow the sender.
  int lossy;
  // Gives pages and a lossy reader's frames in place too. Ask rdmad_reader_check after using each.
  int in_place;
  // By default all.
  const uint32_t* channels;
  size_t channel_count;
  // While frames flow, how long they may wait to share a batch. That costs less CPU.
  int64_t gather_ns;
  // For TLS: the paths of the authority's certificate, and of this client's certificate and key.
  const char* tls_ca;
  const char* tls_cert;
  const char* tls_key;
  // How long a named reader waits for a daemon that has gone to come back: 0 for 60 s, and less
  // than 0 for not at all.
  int64_t restart_timeout_ns;
  // In place of `reader`: joins this group, whose members each get some of the frames.
  const char* group;
  // The most frames that a member holds: 0 for 64.
  uint32_t most_held;
  // How long a member may hold frames and release none, before others get them: 0 for 30 s.
  int64_t hold_timeout_ns;
} rdmad_reader_options;

typedef struct rdmad_frame {
  uint64_t sequence;
  // The frames that were lost, or that this reader has missed, since the last one that it got.
  uint64_t lost_before;
  // `length` bytes, which must not be written. Null for a notice. For a lossless reader of an
  // endpoint without pages they are the slot itself, and stay until they are released. Otherwise
  // they are a checked copy, which stays until the next read; an overwritten page is empty.
  const void* data;
  uint64_t offset;
  int64_t receive_time_ns;
  uint32_t length;
  uint32_t immediate;
  uint16_t channel;
  uint8_t has_immediate;
  uint8_t kind;
  uint8_t integrity;
  uint8_t overwritten;
} rdmad_frame;

typedef struct rdmad_metadata {
  uint64_t seconds;
  uint64_t written_bytes;
  uint32_t nanoseconds;
  uint32_t flags;
  uint32_t psn;
  uint32_t crc;
  uint32_t frame_number;
} rdmad_metadata;

typedef struct rdmad_source {
  // An IPv4 address is ::ffff:a.b.c.d.
  uint8_t address[16];
  uint16_t port;
} rdmad_source;

typedef struct rdmad_event {
  uint64_t sequence;
  int64_t time_ns;
  uint64_t lost_count;
  uint64_t repeat_count;
  const char* reason;
  const char* text;
  uint8_t kind;
  uint8_t certainty;
} rdmad_event;

// All of it stays until the next read.
typedef struct rdmad_batch {
  // Of one kind.
  const rdmad_frame* frames;
  size_t frame_count;
  // These two have one for each frame, or are null.
  const rdmad_metadata* metadata;
  const rdmad_source* sources;
  // Each is told once, as soon as it is known. So a batch may have events and no frame.
  const rdmad_event* events;
  size_t event_count;
  // Frames that this reader has skipped just before these.
  uint64_t missed;
  // Releasing before this releases the whole batch.
  uint64_t end_sequence;
  // For images: a record of so many bytes for each frame, or null. docs/images.md has its layout.
  const void* image_records;
  size_t image_record_bytes;
  // Whether another member of the group has had these frames, and has left without releasing them.
  int repeated;
} rdmad_batch;

// Attaches to the endpoint. On a failure it returns null, and puts the cause and the cure in
// `error`. `options` may be null.
RDMAD_EXPORT rdmad_reader* rdmad_reader_open(const char* endpoint,
                                             const rdmad_reader_options* options, char* error,
                                             size_t error_bytes);
// Detaches. A named reader keeps the frames that it has not released.
RDMAD_EXPORT void rdmad_reader_close(rdmad_reader* reader);

// Gives up to `most_frames` as soon as there is anything. The batch is empty after `timeout_ns`,
// and may be after a signal or a restart of the daemon. A timeout of 0 polls.
RDMAD_EXPORT int rdmad_reader_read(rdmad_reader* reader, rdmad_batch* batch, size_t most_frames,
                                   int64_t timeout_ns);
// Lets go of every frame with a lower sequence number. A lossy reader need not. A member's frames
// come in any order: it lets go of the one just below that number, and of all that it got earlier.
RDMAD_EXPORT void rdmad_reader_release(rdmad_reader* reader, uint64_t before_sequence);
// The integrity of all that has been read so far of a frame of the last batch.
RDMAD_EXPORT int rdmad_reader_check(const rdmad_reader* reader, size_t index);

// For a poll loop: a descriptor that becomes readable when a read may give more, or -1 if one may
// now. Call it before each wait, and never read from or close the descriptor.
RDMAD_EXPORT int rdmad_reader_prepare_to_wait(rdmad_reader* reader);
// Makes a waiting read, and every later one, fail.
RDMAD_EXPORT void rdmad_reader_interrupt(rdmad_reader* reader);
RDMAD_EXPORT const char* rdmad_reader_error(const rdmad_reader* reader);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif  // RDMAD_READER_H_
