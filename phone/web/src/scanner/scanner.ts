/** The QR decoder. It is a file of its own, which only a phone that scans ever loads. */

import { decodeQR } from "qr/decode.js";

export function decode(picture: ImageData): string | undefined {
  try {
    return decodeQR(picture);
  } catch {
    // Most pictures hold no QR.
    return undefined;
  }
}
