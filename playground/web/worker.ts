// Runs the library away from the page, and answers each message in turn.

import type { FromWorker, ToWorker } from "./protocol";

/** See ../src/lib.rs. */
interface Library {
  memory: WebAssembly.Memory;
  reserve(buffer: number, length: number): number;
  address(buffer: number): number;
  length(buffer: number): number;
  answer(): void;
}

const [JSON_BUFFER, BYTE_BUFFER] = [0, 1];
let library: Library;

/** WebAssembly's integers arrive signed, and memory reaches past 2 GiB. */
const bytesOf = (buffer: number) =>
  new Uint8Array(library.memory.buffer, library.address(buffer) >>> 0, library.length(buffer) >>> 0);

function fill(buffer: number, bytes: Uint8Array): boolean {
  if (bytes.length >= 2 ** 31 || !library.reserve(buffer, bytes.length)) return false;
  bytesOf(buffer).set(bytes);
  return true;
}

function answer({ request, bytes }: ToWorker): FromWorker {
  if (!request) {
    library = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports as unknown as Library;
    return {};
  }
  const json = new TextEncoder().encode(JSON.stringify(request));
  if (!fill(JSON_BUFFER, json) || !fill(BYTE_BUFFER, new Uint8Array(bytes))) {
    return { error: "this is too large for a browser's memory" };
  }
  library.answer();
  return { ...JSON.parse(new TextDecoder().decode(bytesOf(JSON_BUFFER))), bytes: bytesOf(BYTE_BUFFER).slice().buffer };
}

self.onmessage = ({ data }: MessageEvent<ToWorker>) => {
  try {
    const reply = answer(data);
    postMessage(reply, { transfer: reply.bytes ? [reply.bytes] : [] });
  } catch (cause) {
    const error = `isaloom stopped, perhaps for want of memory (${cause}); open any file again`;
    postMessage({ error, stopped: true } satisfies FromWorker);
  }
};
