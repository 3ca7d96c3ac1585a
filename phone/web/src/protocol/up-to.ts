import * as v from "valibot";

/** An array of at most so many. The length is checked first, since a sparse array can claim any. */
export function upTo<const Item extends v.GenericSchema>(most: number, item: Item) {
  return v.pipe(
    v.custom<unknown>((given) => Array.isArray(given) && given.length <= most),
    v.array(item),
  );
}
