/** Makes a photo or a screenshot small enough to send. Drawing it anew also drops its EXIF data, such as the place. */

import { type ImageId, MAX_IMAGE } from "../../generated/protocol";

export interface Photo {
  /** A JPEG file, as a `data:` address. */
  readonly url: string;
  /** Set once the host has stored it. */
  readonly id?: ImageId;
}

/** Rejects if the browser cannot read the file as a picture. */
export async function preparePhoto(file: Blob): Promise<Photo> {
  const picture = await createImageBitmap(file);
  try {
    for (let side = LONGEST_SIDE; side >= SHORTEST_TRY; side *= SHRINK) {
      const url = draw(picture, side).toDataURL("image/jpeg", QUALITY);
      if (url.startsWith(PREFIX) && ((url.length - PREFIX.length) / 4) * 3 <= MAX_IMAGE) return { url };
    }
    throw new Error("the picture could not be encoded");
  } finally {
    picture.close();
  }
}

/** The file in unpadded base64url. */
export function asUpload({ url }: Photo): string {
  return url.slice(PREFIX.length).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function draw(picture: ImageBitmap, side: number): HTMLCanvasElement {
  const scale = Math.min(1, side / Math.max(picture.width, picture.height));
  const canvas = document.createElement("canvas");
  canvas.width = Math.max(1, Math.round(picture.width * scale));
  canvas.height = Math.max(1, Math.round(picture.height * scale));
  const context = canvas.getContext("2d");
  if (!context) throw new Error("no canvas");
  // JPEG has no transparency, and would make it black.
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas;
}

const PREFIX = "data:image/jpeg;base64,";
/** In pixels. Models scale a larger picture down to about this. */
const LONGEST_SIDE = 1568;
/** Even noise fits at this size. */
const SHORTEST_TRY = 400;
const SHRINK = 0.75;
/** Small text in a screenshot stays sharp. */
const QUALITY = 0.85;
