// Prints a line for each frame of an endpoint, until that is stopped.
//
// Usage: read_frames SERVER NAME READER
#include <inttypes.h>
#include <rdmad/reader.h>
#include <stdio.h>

static void print(const rdmad_frame* frame) {
  const unsigned char* const bytes = (const unsigned char*)frame->data;
  uint64_t sum = 0;
  for (size_t i = 0; bytes != NULL && i < frame->length; ++i) sum += bytes[i];
  if (frame->lost_before > 0) printf("%" PRIu64 " lost\n", frame->lost_before);
  printf("frame %" PRIu64 ": %" PRIu32 " bytes, sum %" PRIu64 "\n", frame->sequence, frame->length,
         sum);
}

int main(int argc, char** argv) {
  char error[512] = "give SERVER NAME READER";
  rdmad_reader* reader = NULL;
  if (argc == 4) {
    const rdmad_reader_options options = {.server = argv[1], .reader = argv[3]};
    reader = rdmad_reader_open(argv[2], &options, error, sizeof(error));
  }
  if (reader == NULL) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }

  rdmad_batch batch;
  int status = RDMAD_OK;
  while ((status = rdmad_reader_read(reader, &batch, 1024, RDMAD_FOREVER)) == RDMAD_OK) {
    for (size_t i = 0; i < batch.event_count; ++i) fprintf(stderr, "%s\n", batch.events[i].text);
    for (size_t i = 0; i < batch.frame_count; ++i) print(&batch.frames[i]);
    rdmad_reader_release(reader, batch.end_sequence);
  }
  if (status == RDMAD_ERROR) fprintf(stderr, "%s\n", rdmad_reader_error(reader));
  rdmad_reader_close(reader);
  return status == RDMAD_END ? 0 : 1;
}
