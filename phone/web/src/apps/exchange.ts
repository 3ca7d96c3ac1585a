/** Carries one request or WebSocket between a frame's port stream and a stream to the host. */

import type { ResponseHead } from "../generated/protocol";
import { encodeHead, encodePart, type Part, readHead } from "../protocol/stream-frames";
import type { Stream } from "../protocol/yamux-stream";
import type { CookieSync } from "./cookie-sync";
import type { Link } from "./link";
import type { HttpHead, SocketHead } from "./messages";
import { joinedParts, partsOf } from "./parts";
import { type PortStream, StreamError } from "./port-stream";
import type { Tunnel } from "./tunnel";

/** Sees each part of a response before the frame does. It must copy the bytes that it keeps. */
export type Listener = (head: ResponseHead, link: Link, part: Part) => void;

export interface Observers {
  listener?: Listener;
  /** Whether the frame is not to get this response. It is asked after the response's cookies have reached the frame. */
  withholds?: (head: ResponseHead, link: Link) => boolean;
}

/** The request follows the cookie writes before it, and the frame has the response's cookies before the response. */
export async function exchange(
  tunnel: Tunnel,
  request: HttpHead | SocketHead,
  portStream: PortStream,
  jar: CookieSync,
  { listener, withholds }: Observers = {},
): Promise<void> {
  const opening = encodeHead(request);
  if (!opening) throw new StreamError("too_large");
  await jar.written();
  const sends = request.kind === "socket" || request.length > 0;
  let mayRepeat = !sends && ["GET", "HEAD"].includes(request.method);
  let dialled = false;

  const carry = async (stream: Stream, link: Link): Promise<void> => {
    dialled = true;
    await stream.write(opening);
    // A host may answer before it has read everything, so only the response decides how this ends.
    if (sends) upload(portStream, stream, link).catch(() => {});
    const head = await readHead(stream);
    const { status, headers, cookies } = head;
    mayRepeat = false;
    await jar.update(cookies);
    if (withholds?.(head, link)) return;
    portStream.sendHead({ status, headers, network: link.network });
    for await (const part of request.kind === "http" ? joinedParts(stream) : partsOf(stream)) {
      listener?.(head, link, part);
      await portStream.send(part, "transfer");
    }
  };

  await tunnel.withStream(portStream.signal, carry).catch((error: unknown) => {
    // The channel may have been dead before it was used. A browser repeats such a request too.
    if (!(mayRepeat && dialled && error instanceof StreamError && error.why === "unreachable")) throw error;
    return tunnel.withStream(portStream.signal, carry);
  });
}

async function upload(portStream: PortStream, stream: Stream, link: Link): Promise<void> {
  for (;;) {
    const part = await portStream.receive();
    await link.drained();
    await stream.write(encodePart(part));
    if (part.kind === "end") return;
  }
}
