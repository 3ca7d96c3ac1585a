/** Prints figures for the benchmark to take up. */

/** The one for a real run, or the one for a check. */
export function sized<T>(full: T, token: T) {
  return process.env.WICKET_BENCH === "token" ? token : full;
}

/** Returns their median. */
export function figure(measure: string, subject: string, unit: string, samples: number[]) {
  print({ measure, subject, unit, samples });
  return samples.toSorted((one, other) => one - other)[(samples.length - 1) >> 1] ?? 0;
}

export function judge(measure: string, over: string, value: number, target: { atMost: number } | { atLeast: number }) {
  print({ measure, over, value, ...target });
}

function print(row: object) {
  process.stdout.write(`\n${JSON.stringify(row)}\n`);
}
