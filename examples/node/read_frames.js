// Prints a line for each frame of an endpoint, until that is stopped. It needs nothing of rdmad's
// but the .proto files. Node has no mmap, so the payloads come inside the stream.
//
// Usage: npm ci --omit=dev && node read_frames.js SERVER NAME READER [CA [CERT KEY]]
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const grpc = require("@grpc/grpc-js");
const protoLoader = require("@grpc/proto-loader");

const api = protoLoader.loadSync("rdmad/v1/data.proto", {
  includeDirs: [path.join(__dirname, "../../proto")],
  longs: String,
  enums: String,
  defaults: true,
});
const { Data } = grpc.loadPackageDefinition(api).rdmad.v1;

const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

async function readFrames(server, name, reader, ...pemFiles) {
  const [ca, cert, key] = pemFiles.map((file) => fs.readFileSync(file));
  const credentials = ca
    ? grpc.credentials.createSsl(ca, key, cert)
    : grpc.credentials.createInsecure();
  const client = new Data(server, credentials, {
    "grpc.enable_http_proxy": 0,
    // Without these it would wait for ever for a daemon whose host has gone.
    "grpc.keepalive_time_ms": 8000,
    "grpc.keepalive_timeout_ms": 18000,
  });
  const stream = client.Subscribe();
  stream.write({ name, reader, includePayload: true });

  let batch = null;
  let pieces = [];
  for await (const response of stream) {
    // A large frame's payload goes on in the responses that follow.
    batch ??= response;
    pieces.push(Buffer.from(response.payloads));
    const expected = batch.kind === "NOTICE" ? 0 : total(batch.lengthsBytes);
    if (total(pieces.map((piece) => piece.length)) < expected) continue;

    for (const event of batch.events) console.error(event.text);
    let rest = Buffer.concat(pieces);
    batch.lengthsBytes.forEach((length, i) => {
      const sum = total(rest.subarray(0, length));
      const doubt = batch.integrities[i] === "VERIFIED" ? "" : `, ${batch.integrities[i]}`;
      console.log(`frame ${batch.sequences[i]}: ${length} bytes, sum ${sum}${doubt}`);
      rest = rest.subarray(length);
    });
    if (batch.sequences.length > 0) stream.write({ releaseBefore: batch.endSequence });
    batch = null;
    pieces = [];
  }
  client.close();
}

readFrames(...process.argv.slice(2)).catch((error) => {
  console.error(error.details ?? error.message);
  process.exit(1);
});
